// Package lab runs a shop of real programs in network namespaces, with stock instrumentation and an agent on each host.
// It is an oracle that shares none of svcmap's assumptions: its truth is its plan and the programs' own logs.
package lab
