package settler

import (
	"context"

	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// touch notes that a window has new sheets.
func (r *round) touch(layer calls.Layer, w topology.Window) {
	r.changed = append(r.changed, uint32(w))
	if t := r.upkeep.task; t != nil && t.layer == layer {
		delete(t.periods, w.Period())
	}
	if r.upkeep.shelves[layer].Touch(w.Period(), r.env.Now(), r.env.History.Policy().CompactAfter/2) {
		r.shelved[layer] = true
	}
}

// hear notes which feeds reported on a window.
func (r *round) hear(layer calls.Layer, w topology.Window, feeds map[string]*messages.Coverage) {
	shelf := r.upkeep.shelves[layer]
	if (len(feeds) > 0 || layer != calls.Network) && shelf.Hear(rollup.AnyFeed, w, false) {
		r.shelved[layer] = true
	}
	for feed, reported := range feeds {
		if shelf.Hear(feed, w, reported.Lost > 0) {
			r.shelved[layer] = true
		}
	}
}

func (r *round) stageShelves(ctx context.Context) error {
	var writes []*messages.Write
	for layer, shelf := range r.upkeep.shelves {
		if r.shelved[layer] {
			write, err := layout.Shelf(calls.Layer(layer)).Encode(shelf.Encode())
			if err != nil {
				return err
			}
			writes = append(writes, write)
		}
	}
	return persistence.Stage(ctx, r.env, r.ledger.Round, writes...)
}
