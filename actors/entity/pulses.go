package entity

import (
	"context"
	"slices"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// pulseParts holds the pulses of one key, sheet by sheet. They are summed once, at the end.
type pulseParts struct {
	call      *messages.Call
	own       []calls.Pulse
	endpoints [][]calls.Pulse
}

func (p *pulseParts) add(call *messages.Call) {
	p.own = append(p.own, call.Pulse)
	if calls.Side(call.Side) != calls.Served {
		return
	}
	for i, pulse := range call.EndpointPulses[:min(len(call.EndpointPulses), len(call.Endpoints))] {
		at := slices.Index(p.call.Endpoints, call.Endpoints[i])
		if at < 0 {
			at = len(p.endpoints)
			p.call.Endpoints = append(p.call.Endpoints, call.Endpoints[i])
			p.endpoints = append(p.endpoints, nil)
		}
		p.endpoints[at] = append(p.endpoints[at], pulse)
	}
}

func (p *pulseParts) sum() *messages.Call {
	p.call.Pulse = calls.SumPulses(p.own)
	for _, parts := range p.endpoints {
		p.call.EndpointPulses = append(p.call.EndpointPulses, calls.SumPulses(parts))
	}
	return p.call
}

func (e *entity) pulses(ctx context.Context, m *messages.GetPulses) (*messages.Calls, error) {
	s, err := e.sheetsOf(m.Layer)
	if err != nil {
		return nil, err
	}
	keys := &s.keys[topology.Out]
	var byKey []pulseParts
	read, err := e.eachDecoded(ctx, s, m.Selection, func(at *sheet) error {
		byKey = append(byKey, make([]pulseParts, len(keys.Values)-len(byKey))...)
		links := at.sides[topology.Out].links
		return calls.EachPulse(at.encoded, func(i int, call *messages.Call) {
			parts := &byKey[links[i]]
			if parts.call == nil {
				parts.call = calls.Encode(keys.Values[links[i]], &calls.Stats{})
			}
			parts.add(call)
		})
	})
	answer := &messages.Calls{ReadBytes: read}
	for i := range byKey {
		if byKey[i].call != nil {
			answer.List = append(answer.List, byKey[i].sum())
		}
	}
	return answer, err
}
