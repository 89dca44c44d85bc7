// Package probe counts packets by connection inside the Linux kernel, and reads the counts.
package probe

//go:generate bpf/compile
