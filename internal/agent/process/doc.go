// Package process names the services of a Linux machine from /proc and its cgroups. Of a process's environment and command
// line it keeps only a name.
package process
