package query

import (
	"errors"
	"slices"
	"sync"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/messages"
)

// detail is how much of each call a question needs.
type detail uint8

const (
	countsOnly detail = iota
	// countsAndServed adds the rows of what each node served, whoever called it.
	countsAndServed
	everything
	everythingAndServed
)

// tables holds the calls of each call layer, between the nodes that their ends belong to.
type tables [calls.Layers]calls.Table

func (q *inquiry) hasCalls() bool { return hasCalls(&q.layers) }

func hasCalls(layers *[calls.Layers]layer) bool {
	all := calls.CallLayers()
	return slices.ContainsFunc(all[:], func(l calls.Layer) bool { return layers[l].live })
}

// together reads the network layer, if that is given, and each call layer that has data, all at once.
func (q *inquiry) together(network func() error, each func(*inquiry, calls.Layer) error) error {
	var group sync.WaitGroup
	var failures [calls.Layers]error
	var parts []*inquiry
	for _, l := range calls.CallLayers() {
		if q.layers[l].live {
			part := *q
			part.reading = l
			part.unreached = map[string]bool{}
			part.reasons = nil
			parts = append(parts, &part)
			group.Go(func() { failures[l] = each(&part, l) })
		}
	}
	if network != nil {
		failures[calls.Network] = network()
	}
	group.Wait()
	for _, part := range parts {
		q.inherit(part)
	}
	for _, failure := range failures {
		if errors.Is(failure, ErrTooCostly) { // the layers share an allowance, so each may say the same
			return failure
		}
	}
	return errors.Join(failures[:]...)
}

// readCalls sums one side of the nodes over the range, while network reads that layer.
func (q *inquiry) readCalls(ids []string, side topology.Side, view topology.View, wanted detail, network func() error) (all tables, err error) {
	err = q.together(network, func(q *inquiry, l calls.Layer) error {
		request := &messages.GetCalls{Layer: uint32(l), Selection: q.sumOf(l, side, 0), Brief: wanted < everything}
		all[l] = calls.Table{}
		return read(q, actors.Each(q.names.Stored(l, ids), request), func(blocks []*messages.Calls) error {
			for _, block := range blocks {
				q.addCalls(all[l], block, view, q.Span.From)
				if wanted == countsAndServed || wanted == everythingAndServed {
					q.addServed(all[l], block)
				}
			}
			return nil
		})
	})
	return all, err
}

// addCalls leaves out of the physical view what may have passed an intermediary unseen.
// The block is the sum of a range that starts at from.
func (q *inquiry) addCalls(table calls.Table, block *messages.Calls, view topology.View, from topology.Window) {
	if slots, narrowed := q.slots(); narrowed {
		from = max(from, slots.Whole().From)
	}
	for _, call := range block.GetList() {
		stored := calls.KeyOf(call)
		key, shown := q.names.Rename(stored)
		if !view.Shows(topology.Joined) {
			shown = shown || q.names.IsHop(stored) && key.Caller != "" && !key.Side.IsRemark()
			shown = shown && view.Shows(topology.Hop) && (key.Caller.Kind().Intermediary() || key.Callee.Kind().Intermediary())
		}
		if shown && !key.Settled(from) {
			table.At(key).AddCall(call, false)
		}
	}
}

func (q *inquiry) addServed(table calls.Table, block *messages.Calls) {
	for _, call := range block.GetList() {
		if calls.Side(call.Side) != calls.Served {
			continue
		}
		if key, _ := q.names.Rename(calls.KeyOf(call)); key.Callee != "" {
			table.At(key).AddCall(call, false)
		}
	}
}
