// Package diagnosis tests svcmap diagnose through the binary: on recordings of real faults, and on a server.
package diagnosis
