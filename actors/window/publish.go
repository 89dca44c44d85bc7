package window

import (
	"context"

	"github.com/svcmap/svcmap/actors/publish"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/messages"
)

// writesAtOnce is how many are handed to the publisher together.
const writesAtOnce = 4096

type sheetID struct {
	node  string
	strip int
}

// publish writes the sheets that have changed if they are many, and otherwise leaves that to the lane.
func (w *window) publish(ctx context.Context, turn *messages.Turn, change *aggregate.Change) (*messages.Derived, error) {
	origin := publish.Shard(w.at)
	origin.Sent = w.lastSent(change)
	publisher := &publish.Publisher{Env: w.env, Turn: turn}
	unlinked := map[sheetID]bool{}
	for node, strip := range change.Doubtful() {
		unlinked[sheetID{node, strip}] = true
	}
	for sheet := range change.Sheets() {
		delete(unlinked, sheetID{sheet.Node.Node(), sheet.Strip})
		origin.Offer(sheet.Node, sheet.Strip, publish.EncodeSheet(sheet.Sides), len(sheet.Sides[topology.Out].GetPeers()) > 0)
		if len(origin.Writes) < writesAtOnce {
			continue
		}
		if err := publisher.Add(ctx, origin.Take()); err != nil {
			return nil, err
		}
	}
	for sheet := range unlinked {
		origin.Retract(sheet.node, sheet.strip)
	}
	if err := publisher.Add(ctx, origin.Take()); err != nil {
		return nil, err
	}
	return origin.Derived(publisher.Take()), nil
}

// lastSent allows, after the totals were loaded, for every sheet that may have to be taken back.
func (w *window) lastSent(change *aggregate.Change) map[string]uint64 {
	if w.sent == nil {
		w.sent = make(map[string]uint64, w.totals.Nodes())
		if !w.underived {
			for node, strip := range change.Doubtful() {
				w.sent[publish.SentKey(node, strip)] = 0
			}
		}
	}
	w.underived = false
	return w.sent
}
