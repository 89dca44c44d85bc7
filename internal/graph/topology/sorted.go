package topology

import "slices"

// WithValue adds a value to a sorted list, unless the list has it.
func WithValue[S ~string](sorted []S, value S) []S {
	if i, found := slices.BinarySearch(sorted, value); !found {
		return slices.Insert(sorted, i, value)
	}
	return sorted
}
