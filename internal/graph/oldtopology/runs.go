package oldtopology

import "iter"

// Runs yields each longest stretch of items that are the same as its first.
func Runs[T any](items []T, same func(a, b T) bool) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(items) > 0 {
			n := 1
			for n < len(items) && same(items[0], items[n]) {
				n++
			}
			if !yield(items[:n]) {
				return
			}
			items = items[n:]
		}
	}
}
