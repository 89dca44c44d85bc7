// Package capture tests svcmap agent on real traffic, in network namespaces of its own. It needs Linux and root.
package capture
