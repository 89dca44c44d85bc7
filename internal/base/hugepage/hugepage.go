// Package hugepage allocates the large hash tables, whose look-ups would otherwise mostly wait for page-table walks.
package hugepage

import (
	"runtime"
	"unsafe"
)

const size = 2 << 20

// Make returns a zeroed slice. If it is large, the system is asked to back it with huge pages.
func Make[T any](n int) []T {
	slice := make([]T, n)
	if bytes := n * int(unsafe.Sizeof(slice[0])); bytes >= 2*size {
		advise(unsafe.Slice((*byte)(unsafe.Pointer(&slice[0])), bytes))
	}
	return slice
}

// Prime asks for huge pages under the next so many bytes of the heap, which spares a program that is about to fill them
// tens of thousands of page faults. The pages cost nothing until they are used.
func Prime(bytes int) {
	runtime.KeepAlive(Make[byte](bytes))
	runtime.GC()
}
