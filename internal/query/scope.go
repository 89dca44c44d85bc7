package query

import (
	"slices"
	"strings"
	"time"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
)

// Scope says what part of history a question is about, and how to look at it.
type Scope struct {
	Span topology.Range
	// Slots narrows the span's first and last window, where the data allows. It is empty for whole windows.
	Slots calls.Slots
	// At is when properties are read.
	At   time.Time
	View topology.View
	// Layers is empty for all.
	Layers []calls.Layer
	// SkipTraces spares a blast radius the reading of whole traces.
	SkipTraces bool
	// OpenInternet shows each unnamed public address as a node of its own.
	OpenInternet bool
	// GroupBy merges the nodes that share a property, except in the groups that Expand names.
	GroupBy string
	Expand  []string
	// Filter keeps the nodes that match it, and the edges with one such end or, with BothEnds, two.
	Filter   Filter
	BothEnds bool
	// Hide takes the nodes that meet any of its conditions off the map, so that no walk passes them either.
	Hide  Filter
	Order Order
	Page  Page
	// Allowance must not be shared with another question.
	Allowance *Allowance

	// namedWith is a range that the answer is compared with, so that both must name a node alike.
	namedWith topology.Range
	// strict fails where the answer would be partial.
	strict bool
	// brief leaves latency, endpoints and examples out of edges.
	brief bool
}

func (s *Scope) shows(layer calls.Layer) bool {
	return len(s.Layers) == 0 || slices.Contains(s.Layers, layer)
}

func (s *Scope) needsProperties() bool { return s.GroupBy != "" || len(s.Filter)+len(s.Hide) > 0 }

// goesBy reports whether a property is used to group, filter or hide.
func (s *Scope) goesBy(property string) bool {
	return slices.ContainsFunc(s.propertiesUsed(), func(name string) bool { return strings.EqualFold(name, property) })
}

func (s *Scope) propertiesUsed() []string {
	names := []string{s.GroupBy}
	for _, condition := range slices.Concat(s.Filter, s.Hide) {
		names = append(names, condition.Property)
	}
	return names
}
