package simulator

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
)

func perfectMap(truth *Truth) *servicemap.Map {
	m := &servicemap.Map{}
	for _, e := range truth.Edges {
		m.Edges = append(m.Edges, servicemap.Edge{
			Source: e.Source, Target: e.Target, Ports: e.Ports, Via: e.Via, Inferred: e.Certainty == Hidden, Confidence: 1,
			Network: &servicemap.Traffic{Bytes: e.Bytes, Packets: e.Packets},
		})
	}
	for _, e := range truth.Denied {
		m.Denied = append(m.Denied, servicemap.Denial{Source: e.Source, Target: e.Target, Ports: e.Ports, Attempts: e.Packets})
	}
	return m
}

func TestCheckFindsEachKindOfFault(t *testing.T) {
	truth := small(t, Everything()).Truth()
	require.NoError(t, truth.Check(perfectMap(truth)))
	first := func(c Certainty) int {
		return slices.IndexFunc(truth.Edges, func(e Edge) bool { return e.Certainty == c })
	}
	exact := first(Exact)
	estimated := first(Estimated)
	hidden := first(Hidden)

	for message, spoil := range map[string]func(m *servicemap.Map){
		"missing: ":         func(m *servicemap.Map) { m.Edges = m.Edges[1:] },
		"listed twice":      func(m *servicemap.Map) { m.Edges = append(m.Edges, m.Edges[exact]) },
		"not a true edge":   func(m *servicemap.Map) { m.Edges = append(m.Edges, servicemap.Edge{Source: "a", Target: "b"}) },
		"ports [1]":         func(m *servicemap.Map) { m.Edges[exact].Ports = []int{1} },
		"via [x]":           func(m *servicemap.Map) { m.Edges[exact].Via = []string{"x"} },
		"inferred is false": func(m *servicemap.Map) { m.Edges[hidden].Inferred = false },
		"confidence 0.5":    func(m *servicemap.Map) { m.Edges[exact].Confidence = 0.5 },
		"bytes and":         func(m *servicemap.Map) { m.Edges[exact].Network.Bytes++ },
		"add up to":         func(m *servicemap.Map) { m.Edges[hidden].Network.Bytes++ },
		"denied 0 times":    func(m *servicemap.Map) { m.Denied[0].Attempts = 0 },
		"missing from the":  func(m *servicemap.Map) { m.Denied = m.Denied[1:] },
		"in 2 ways": func(m *servicemap.Map) {
			m.Edges[estimated].Network.Bytes += 500
			m.Edges[estimated+1].Network.Bytes -= 500
		},
	} {
		m := perfectMap(truth)
		spoil(m)
		assert.ErrorContains(t, truth.Check(m), message)
	}
}

func TestCheckAllowsACandidatePair(t *testing.T) {
	truth := small(t, Mix{Shared: 0.1}).Truth()
	m := perfectMap(truth)
	candidate := m.Edges[1]
	candidate.Source = m.Edges[0].Source
	candidate.Network = &servicemap.Traffic{Bytes: 100}
	m.Edges[0].Network.Bytes -= 100
	m.Edges = append(m.Edges, candidate)
	assert.NoError(t, truth.Check(m))
}
