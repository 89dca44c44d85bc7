package simulator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// Check reports how a map's edges differ from the truth, and its denied attempts too if it lists them.
func (t *Truth) Check(m *servicemap.Map) error {
	var found differences
	edges := map[pair]servicemap.Edge{}
	for _, e := range m.Edges {
		key := pair{e.Source, e.Target}
		if _, seen := edges[key]; seen {
			found.add(key, "listed twice")
		}
		edges[key] = e
	}
	t.checkSums(&found, m)
	for _, want := range t.Edges {
		key := pair{want.Source, want.Target}
		if got, present := edges[key]; present {
			t.checkEdge(&found, want, got)
		} else {
			found.add(key, "missing: ports %v via %v, %d bytes", want.Ports, want.Via, want.Bytes)
		}
		delete(edges, key)
	}
	candidates := t.candidates()
	for key, got := range edges {
		if want, plausible := candidates[key]; plausible {
			t.checkEdge(&found, want, got)
		} else {
			found.add(key, "not a true edge: ports %v via %v, %d bytes", got.Ports, got.Via, traffic(got).Bytes)
		}
	}
	if m.Denied != nil {
		t.checkDenied(&found, m.Denied)
	}
	return found.err()
}

func traffic(e servicemap.Edge) servicemap.Traffic {
	if e.Network == nil {
		return servicemap.Traffic{}
	}
	return *e.Network
}

func (t *Truth) checkEdge(found *differences, want Edge, got servicemap.Edge) {
	const roundingPerWindow = 3
	key := pair{want.Source, want.Target}
	counted := traffic(got)
	if !slices.Equal(got.Ports, want.Ports) {
		found.add(key, "ports %v, want %v", got.Ports, want.Ports)
	}
	if !slices.Equal(sorted(got.Via), want.Via) {
		found.add(key, "via %v, want %v", got.Via, want.Via)
	}
	if got.Inferred != (want.Certainty == Hidden) {
		found.add(key, "inferred is %t (via %v)", got.Inferred, want.Via)
	}
	var marks []string
	for _, mark := range got.Uncertain {
		marks = append(marks, mark.Reason)
	}
	if !slices.Equal(marks, t.Marks) {
		found.add(key, "marked %v on ports %v, want %v", marks, got.Ports, t.Marks)
	}
	if got.Confidence < 0 || got.Confidence > 1 || !got.Inferred && got.Confidence != 1 {
		found.add(key, "confidence %v where inferred is %t", got.Confidence, got.Inferred)
	}
	off := max(counted.Bytes, want.Bytes) - min(counted.Bytes, want.Bytes)
	if want.Certainty == Exact && (off > 0 || counted.Packets != want.Packets) ||
		want.Certainty == Estimated && off > roundingPerWindow*t.Windows {
		found.add(key, "%d bytes and %d packets, want %d and %d (via %v)", counted.Bytes, counted.Packets, want.Bytes, want.Packets, want.Via)
	}
}

// candidates returns the pairs that the logs cannot rule out: any caller of a shared balancer with any of its backends.
func (t *Truth) candidates() map[pair]Edge {
	byBalancer := map[string][]Edge{}
	for _, e := range t.Edges {
		if e.Certainty == Hidden {
			byBalancer[e.Via[0]] = append(byBalancer[e.Via[0]], e)
		}
	}
	candidates := map[pair]Edge{}
	for _, edges := range byBalancer {
		for _, caller := range edges {
			for _, backend := range edges {
				backend.Source = caller.Source
				candidates[pair{backend.Source, backend.Target}] = backend
			}
		}
	}
	return candidates
}

// CheckSums checks that what a caller sent into a balancer equals the sum of its edges through it.
func (t *Truth) CheckSums(m *servicemap.Map) error {
	var found differences
	t.checkSums(&found, m)
	return found.err()
}

func (t *Truth) checkSums(found *differences, m *servicemap.Map) {
	want := map[pair]servicemap.Traffic{}
	got := map[pair]servicemap.Traffic{}
	add := func(sums map[pair]servicemap.Traffic, key pair, bytes, packets uint64) {
		sums[key] = servicemap.Traffic{Bytes: sums[key].Bytes + bytes, Packets: sums[key].Packets + packets}
	}
	for _, e := range t.Edges {
		if e.Certainty != Exact {
			add(want, pair{e.Source, e.Via[0]}, e.Bytes, e.Packets)
		}
	}
	for _, e := range m.Edges {
		if len(e.Via) == 1 {
			add(got, pair{e.Source, e.Via[0]}, traffic(e).Bytes, traffic(e).Packets)
		}
	}
	for key, sum := range want {
		if got[key] != sum {
			found.add(key, "the edges through it add up to %+v, want %+v", got[key], sum)
		}
	}
}

func (t *Truth) checkDenied(found *differences, denied []servicemap.Denial) {
	want := map[pair]Edge{}
	for _, e := range t.Denied {
		want[pair{e.Source, e.Target}] = e
	}
	for _, got := range denied {
		key := pair{got.Source, got.Target}
		if e := want[key]; got.Attempts != e.Packets || !slices.Equal(got.Ports, e.Ports) {
			found.add(key, "denied %d times on %v, want %d on %v", got.Attempts, got.Ports, e.Packets, e.Ports)
		}
		delete(want, key)
	}
	for key := range want {
		found.add(key, "missing from the denied attempts")
	}
}

type differences []string

func (d *differences) add(key pair, format string, args ...any) {
	*d = append(*d, key.source+" -> "+key.target+": "+fmt.Sprintf(format, args...))
}

func (d *differences) err() error {
	const shown = 20
	if len(*d) == 0 {
		return nil
	}
	lines := sorted(*d)
	return fmt.Errorf("the map differs from the truth in %d ways, among them:\n  %s", len(lines), strings.Join(lines[:min(shown, len(lines))], "\n  "))
}
