package servicemap

import (
	"slices"
	"strings"
)

// Join adds the status of the next page.
func (s *Status) Join(next *Status) {
	s.NextPageToken = next.NextPageToken
	switch {
	case s.Partial == nil:
		s.Partial = next.Partial
	case next.Partial != nil:
		s.Partial.Unreached = max(s.Partial.Unreached, next.Partial.Unreached)
		s.Partial.Layers = slices.Compact(slices.Sorted(slices.Values(append(s.Partial.Layers, next.Partial.Layers...))))
		s.Partial.Reasons = slices.Compact(slices.Sorted(slices.Values(append(s.Partial.Reasons, next.Partial.Reasons...))))
	}
}

// Extend adds the items of the next page.
func (m *Map) Extend(next *Map) {
	m.Nodes = joinNodes(m.Nodes, next.Nodes)
	m.Edges = append(m.Edges, next.Edges...)
	m.Denied = append(m.Denied, next.Denied...)
}

// Extend adds the items of the next page.
func (d *Diff) Extend(next *Diff) {
	d.Added = append(d.Added, next.Added...)
	d.Removed = append(d.Removed, next.Removed...)
	d.Changed = append(d.Changed, next.Changed...)
	d.Nodes = joinNodes(d.Nodes, next.Nodes)
	d.Inconclusive = d.Inconclusive || next.Inconclusive
}

// Extend adds the items of the next page.
func (b *BlastRadius) Extend(next *BlastRadius) { b.Affected = append(b.Affected, next.Affected...) }

// Extend adds the items of the next page.
func (c *Cycles) Extend(next *Cycles) { c.Cycles = append(c.Cycles, next.Cycles...) }

// Extend adds the items of the next page.
func (h *History) Extend(next *History) { h.Points = append(h.Points, next.Points...) }

// Extend adds the items of the next page.
func (m *Matches) Extend(next *Matches) { m.Matches = append(m.Matches, next.Matches...) }

// Extend adds the items of the next page.
func (l *PropertyList) Extend(next *PropertyList) {
	l.Properties = append(l.Properties, next.Properties...)
}

func joinNodes(nodes, more []Node) []Node {
	nodes = append(nodes, more...)
	slices.SortStableFunc(nodes, func(a, b Node) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(nodes, func(a, b Node) bool { return a.ID == b.ID })
}
