package mapping

import (
	"slices"
	"strings"
)

// Label is a name and its value.
type Label struct{ Name, Value string }

// Labels is the labels of a series. Where a name repeats, the first counts.
type Labels []Label

// Get returns a label's value, which is empty if there is none.
func (l Labels) Get(name string) string {
	if i := slices.IndexFunc(l, func(label Label) bool { return label.Name == name }); i >= 0 {
		return l[i].Value
	}
	return ""
}

// Normal spells a metric's or a label's name as Prometheus does, so that one table serves every input.
func Normal(name string) string { return strings.ReplaceAll(name, ".", "_") }
