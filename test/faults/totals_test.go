//go:build linux

package faults_test

import (
	"fmt"
	"strings"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/simulator"
)

// totals holds every count of a map that is above zero.
type totals map[counter]uint64

type counter struct{ unit, pair string }

func (t totals) count(unit, pair string, n uint64) {
	if n > 0 {
		t[counter{unit, pair}] += n
	}
}

func (t totals) add(more totals) {
	for key, n := range more {
		t[key] += n
	}
}

// addFlows leaves out the edges whose bytes can only be estimated.
func (t totals) addFlows(truth *simulator.Truth) {
	for _, e := range truth.Edges {
		if e.Certainty == simulator.Exact {
			t.count("bytes", e.Source+" "+e.Target, e.Bytes)
			t.count("packets", e.Source+" "+e.Target, e.Packets)
		}
	}
}

func (t totals) addCalls(layer string, truth simulator.CallTruth) {
	for pair, calls := range truth {
		t.count(layer+" requests", pair, calls.Requests)
		t.count(layer+" errors", pair, calls.Errors)
	}
}

// totalsOf leaves out the probes, which have checks of their own.
func totalsOf(m *servicemap.Map) totals {
	t := totals{}
	for _, e := range m.Edges {
		pair := e.Source + " " + e.Target
		if caller := probe(e.Source); e.Network != nil && caller != kafkaProbes && caller != httpProbes {
			t.count("bytes", pair, e.Network.Bytes)
			t.count("packets", pair, e.Network.Packets)
		}
		for layer, calls := range map[string]*servicemap.Calls{"ipc": e.IPC, "trace": e.Trace} {
			if calls != nil {
				t.addCalls(layer, simulator.CallTruth{pair: {Requests: calls.Requests, Errors: calls.Errors}})
			}
		}
	}
	return t
}

func (t totals) String() string {
	sums := map[string]uint64{}
	for key, n := range t {
		sums[key.unit] += n
	}
	return fmt.Sprintf("%d counters, which add up to %s", len(t), strings.TrimPrefix(fmt.Sprint(sums), "map"))
}
