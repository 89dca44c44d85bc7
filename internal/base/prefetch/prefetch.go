//go:build amd64 || arm64

// Package prefetch asks the processor for memory that will be needed soon. Unlike a load, it does not wait for it.
package prefetch

import "unsafe"

// Both starts to fetch two places.
func Both[A, B any](a *A, b *B) { both(unsafe.Pointer(a), unsafe.Pointer(b)) }

//go:noescape
func both(a, b unsafe.Pointer)
