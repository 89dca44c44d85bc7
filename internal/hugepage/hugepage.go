// Package hugepage allocates the large hash tables, whose look-ups would otherwise mostly wait for page-table walks.
package hugepage

import "unsafe"

const size = 2 << 20

// Make returns a zeroed slice. If it is large, the system is asked to back it with huge pages.
func Make[T any](n int) []T {
	slice := make([]T, n)
	if bytes := n * int(unsafe.Sizeof(slice[0])); bytes >= 2*size {
		advise(unsafe.Slice((*byte)(unsafe.Pointer(&slice[0])), bytes))
	}
	return slice
}
