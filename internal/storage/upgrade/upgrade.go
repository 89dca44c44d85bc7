// Package upgrade hands the unfinished work of a store of format 1 over to the lanes. Any member may run any step, at
// any time and again.
package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Shards returns how many shards the store has. A new store takes the number that is wanted.
func Shards(ctx context.Context, store sinks.Store, wanted int) (int, error) {
	for {
		ledger, stored, err := readLedger(ctx, store)
		if err != nil || stored != nil {
			return int(ledger.Shards), err
		}
		err = saveLedger(ctx, store, nil, &messages.Ledger{Shards: uint32(wanted), Lanes: true})
		if !errors.Is(err, sinks.ErrConflict) {
			return wanted, err
		}
	}
}

func readLedger(ctx context.Context, store sinks.Store) (ledger *messages.Ledger, stored []byte, err error) {
	ledger = &messages.Ledger{}
	if stored, err = layout.Ledger().Get(ctx, store); err != nil {
		return ledger, nil, err
	}
	return ledger, stored, proto.Unmarshal(stored, ledger)
}

func saveLedger(ctx context.Context, store sinks.Store, expected []byte, ledger *messages.Ledger) error {
	encoded, err := proto.Marshal(ledger)
	if err != nil {
		return err
	}
	return layout.Ledger().Swap(ctx, store, expected, encoded)
}

// EndRound must return nil before any lane of this member runs. It ends the one round that format 1 had for the whole
// cluster.
func EndRound(ctx context.Context, store sinks.Store, cause inbox.Cause) error {
	for {
		ledger, stored, err := readLedger(ctx, store)
		if err != nil || ledger.Lanes {
			return err
		}
		r := &round{Ledger: ledger, store: store, cause: cause}
		steps := []func(context.Context) error{
			r.stop, r.shutOut, r.dropMerged, r.noteWaiting, r.mendCheckpoints, r.moveToManifests,
		}
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return fmt.Errorf("take over the work of format 1: %w", err)
			}
		}
		ended := &messages.Ledger{Shards: ledger.Shards, Round: ledger.Round, Lanes: true}
		if err := saveLedger(ctx, store, stored, ended); !errors.Is(err, sinks.ErrConflict) {
			return err
		}
	}
}

type round struct {
	*messages.Ledger
	store sinks.Store
	cause inbox.Cause
}

// stop makes the rounds of members of format 1 fail before they begin. Those members would else find nothing pending
// once the lanes have adopted it, and call their cached answers fresh.
func (r *round) stop(ctx context.Context) error {
	at := layout.Format1Stop()
	const noMessage = "\x00"
	stop := sinks.Entry{Key: at.Key, Value: []byte(noMessage)}
	return r.store.Write(ctx, at.Namespace, sinks.Batch{ID: layout.ID(at.Partition), Puts: []sinks.Entry{stop}})
}

// shutOut raises the fences that members of format 1 heed above any round.
func (r *round) shutOut(ctx context.Context) error {
	highest := sinks.Entry{Key: []byte(layout.Format1Fence), Value: slices.Repeat([]byte{0xff}, 8)}
	batches := make([]sinks.Batch, layout.Partitions)
	for partition := range batches {
		batches[partition] = sinks.Batch{ID: layout.ID(partition), Puts: []sinks.Entry{highest}}
	}
	namespaces := []string{layout.Properties}
	for layer := range calls.Layer(calls.Layers) {
		namespaces = append(namespaces, layout.Namespaces(layer)...)
	}
	for _, namespace := range namespaces {
		if err := r.store.Write(ctx, namespace, batches...); err != nil {
			return err
		}
	}
	return nil
}

// dropMerged deletes the parts that the last round has merged. Spans and samples count once however often they are.
func (r *round) dropMerged(ctx context.Context) error {
	merged := map[[2]uint32]bool{}
	for _, segment := range r.Segments {
		batch := sinks.Batch{ID: layout.ID(int(segment.Inbox))}
		for _, part := range segment.Parts {
			done := !r.Open
			if r.Open && calls.Layer(part.Layer) == calls.Network {
				place := [2]uint32{part.Window, part.Shard}
				if _, known := merged[place]; !known {
					totals := &messages.SumsRound{}
					if err := layout.State(part).Read(ctx, r.store, totals); err != nil {
						return err
					}
					merged[place] = totals.Round == r.Round
				}
				done = merged[place]
			}
			if done {
				batch.Deletes = append(batch.Deletes, sinks.Only(layout.Part(segment.Id, part)))
			}
		}
		if !r.Open {
			batch.Deletes = append(batch.Deletes, sinks.Only(layout.Format1Pending(segment.Id)))
		}
		if err := r.store.Write(ctx, layout.Segments, batch); err != nil {
			return err
		}
	}
	return nil
}

func (r *round) noteWaiting(ctx context.Context) error {
	var notices []*messages.Notice
	for _, at := range slices.Concat(r.Waiting, r.Deriving) {
		notices = append(notices, &messages.Notice{At: at})
	}
	// An open round may have merged spans without yet noting their windows.
	for shard := range uint32(layout.Stage(calls.Trace).Lanes(int(r.Shards))) {
		state := &messages.SpanShard{}
		if err := layout.State(layout.Pairer(shard)).Read(ctx, r.store, state); err != nil {
			return err
		}
		for _, w := range state.Windows {
			if r.Open && state.Round == r.Round {
				notices = append(notices, &messages.Notice{At: layout.LaneAt(layout.Pairer(shard)).At(topology.Window(w))})
			}
		}
	}
	if err := r.noteUnslotted(ctx, notices); err != nil {
		return err
	}
	// It stood in the place of a plan, in a period that no record can have.
	owed := &messages.OwedFits{}
	if err := layout.Plan("", topology.LastWindow.Period()).Read(ctx, r.store, owed); err != nil {
		return err
	}
	for _, fit := range owed.List {
		lane := layout.LaneOfJunction(topology.Endpoint(fit.Leader), int(r.Shards))
		at := lane.At(topology.Period(fit.Period).Range().From)
		notices = append(notices, &messages.Notice{At: at, Junctions: []string{fit.Leader}})
	}
	return inbox.Notify(ctx, r.store, r.cause, notices...)
}

// noteUnslotted adds the waiting windows of spans to those that were heard. Their totals have no slots either.
func (r *round) noteUnslotted(ctx context.Context, waiting []*messages.Notice) error {
	_, err := catalog.Update(ctx, r.store, calls.Trace, func(manifest *rollup.Manifest) (changed bool) {
		for _, notice := range waiting {
			if calls.Layer(notice.At.Layer) == calls.Trace {
				changed = manifest.NoteUnslotted(topology.Window(notice.At.Window)) || changed
			}
		}
		return changed
	})
	return err
}

func (r *round) moveToManifests(ctx context.Context) error {
	_, err := catalog.Update(ctx, r.store, calls.Network, func(manifest *rollup.Manifest) (changed bool) {
		for _, gateway := range r.Gateways {
			changed = manifest.NoteGateway(gateway) || changed
		}
		return changed
	})
	if err != nil || !r.Open || r.Expiring == nil {
		return err
	}
	_, err = catalog.Update(ctx, r.store, calls.Layer(r.Expiring.Layer), func(manifest *rollup.Manifest) bool {
		manifest.Expiry = &messages.Expiry{Level: r.Expiring.Level, Start: r.Expiring.Start, End: r.Expiring.End, Begun: true}
		return manifest.Expiries == 0
	})
	return err
}

// AdoptSegments gives each segment of format 1 a pending key for each of its lanes. Members of that format may store
// more of them until the last is upgraded.
func AdoptSegments(ctx context.Context, store sinks.Store, cause inbox.Cause) error {
	for number := range layout.Inboxes {
		id := layout.ID(number)
		for entry, err := range sinks.All(ctx, store, layout.Segments, id, layout.Format1Segments()) {
			if err == nil {
				err = adopt(ctx, store, id, entry, cause)
			}
			if err != nil && !errors.Is(err, sinks.ErrConflict) {
				return fmt.Errorf("take over the segments of format 1: %w", err)
			}
		}
	}
	return nil
}

func adopt(ctx context.Context, store sinks.Store, id string, pending sinks.Entry, cause inbox.Cause) error {
	const usualPart = 64 << 10
	segment := &messages.Segment{}
	if err := proto.Unmarshal(pending.Value, segment); err != nil {
		return err
	}
	parts := map[*messages.WindowShard]int{}
	for _, part := range segment.Parts {
		parts[part] = usualPart
	}
	puts, err := inbox.PendingKeys(cause, segment.Id, parts)
	if err != nil {
		return err
	}
	batch := sinks.Batch{ID: id, If: []sinks.Entry{pending}, Deletes: []sinks.Range{sinks.Only(pending.Key)}, Puts: puts}
	return store.Write(ctx, layout.Segments, batch)
}
