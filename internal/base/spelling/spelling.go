// Package spelling finds what a mistyped name may have meant.
package spelling

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const maxSuggestions = 5

// Suggest returns the few names that are most like a typed one, or that contain it, the nearest first. It is never nil.
func Suggest(typed string, names iter.Seq[string]) []string {
	type candidate struct {
		name     string
		distance int
	}
	typed = strings.ToLower(strings.TrimSpace(typed))
	tolerance := min(len(typed)/4+1, 4)
	var near []candidate
	for name := range names {
		lower := strings.ToLower(name)
		distance := distanceUpTo(tolerance+1, typed, lower)
		if distance <= tolerance || len(typed) >= 3 && strings.Contains(lower, typed) {
			near = append(near, candidate{name, distance})
		}
	}
	slices.SortFunc(near, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.name, b.name))
	})
	suggestions := []string{}
	for _, c := range near[:min(len(near), maxSuggestions)] {
		suggestions = append(suggestions, c.name)
	}
	return suggestions
}

// IsSlip reports whether two names differ by no more than a slip of the hand. A short name allows less.
func IsSlip(a, b string) bool {
	tolerance := min(max(len(a), len(b))/4, 2)
	return distanceUpTo(tolerance+1, strings.ToLower(a), strings.ToLower(b)) <= tolerance
}

// Hint is the end of a message that offers the suggestions, and is empty if there are none.
func Hint(suggestions []string) string {
	if len(suggestions) == 0 {
		return ""
	}
	return "; did you mean " + strings.Join(suggestions, ", ") + "?"
}

func distanceUpTo(limit int, a, b string) int {
	switch {
	case max(len(a)-len(b), len(b)-len(a)) >= limit:
		return limit
	case swapsNeighbours(a, b):
		return 1
	}
	return min(levenshtein.ComputeDistance(a, b), limit)
}

// swapsNeighbours tells the commonest slip, which Levenshtein counts as two.
func swapsNeighbours(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) - 1 {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
