package entity

import (
	"context"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// pulseRow shares the bytes of the sheets, unless a window has several.
type pulseRow struct {
	*messages.PulseRow
	// last is the window of the last pulse.
	last topology.Window
}

func (r *pulseRow) add(w topology.Window, pulse calls.Pulse) {
	if len(pulse) == 0 {
		return
	}
	if last := len(r.Windows) - 1; last >= 0 && r.last == w {
		r.Windows[last] = calls.Pulse(r.Windows[last]).Plus(pulse)
		return
	}
	r.Windows = append(r.Windows, pulse)
	r.last = w
}

// keyRows holds the row of all the calls with one key, and then those of its endpoints.
type keyRows []pulseRow

func (k *keyRows) of(key calls.Key, endpoint string) *pulseRow {
	const usualWindows = 5
	i := slices.IndexFunc(*k, func(row pulseRow) bool { return row.Endpoint == endpoint })
	if i < 0 {
		i = len(*k)
		row := &messages.PulseRow{Key: calls.Encode(key, &calls.Stats{}), Endpoint: endpoint, Windows: make([][]byte, 0, usualWindows)}
		*k = append(*k, pulseRow{PulseRow: row})
	}
	return &(*k)[i]
}

func (e *entity) pulses(ctx context.Context, m *messages.GetPulses) (*messages.Pulses, error) {
	s, err := e.sheetsOf(m.Layer)
	if err != nil {
		return nil, err
	}
	keys := &s.keys[topology.Out]
	var byKey []keyRows
	read, err := e.eachStored(ctx, s, m.Selection, func(at *sheet) error {
		if !s.wantedWhole {
			s.makeLean(at)
		}
		if at.sides[topology.Out] == nil {
			if err := s.decodeKeys(at, topology.Out, false); err != nil {
				return err
			}
		}
		byKey = append(byKey, make([]keyRows, len(keys.Values)-len(byKey))...)
		return calls.EachPulse(at.encoded, func(i int, call *messages.Call) {
			n := at.sides[topology.Out].links[i]
			byKey[n].of(keys.Values[n], "").add(at.window, call.Pulse)
			for i, pulse := range call.EndpointPulses[:min(len(call.EndpointPulses), len(call.Endpoints))] {
				byKey[n].of(keys.Values[n], call.Endpoints[i]).add(at.window, pulse)
			}
		})
	})
	answer := &messages.Pulses{ReadBytes: read}
	for _, row := range slices.Concat(byKey...) {
		answer.Rows = append(answer.Rows, row.PulseRow)
	}
	return answer, err
}
