// Package host asks Linux about the interfaces, sockets and translated connections of the agent's network namespace.
// It changes nothing.
package host
