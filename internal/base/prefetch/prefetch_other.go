//go:build !amd64 && !arm64

package prefetch

// Both is only a hint, and here it is not given.
func Both[A, B any](*A, *B) {}
