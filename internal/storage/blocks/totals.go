package blocks

import (
	"context"
	"encoding/binary"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Totals is what is stored of one shard of a window of flows: a base, and a log of the parts that were merged since.
type Totals struct {
	// Parts holds the base first, and all are encoded messages.Sums. LogBytes is the size of those after it.
	Parts    [][]byte
	LogBytes int
	// Round is the last one that they hold.
	Round uint64
	// Keys holds those of the base and the log that are not yet packed.
	Keys [][]byte

	base []byte
	log  []sinks.Entry
}

// Unpacked reads the keys of the totals that compaction has not reached, up to a round. Complete then gives the parts.
func (s *Store) Unpacked(ctx context.Context, at *messages.WindowShard, lastRound uint64) (*Totals, error) {
	t := &Totals{}
	home := layout.State(at)
	keys := sinks.Range{From: home.Key, To: sinks.Only(layout.InRound(home, lastRound).Key).To}
	return t, home.Scan(ctx, s.hot, keys, func(entry sinks.Entry) error {
		t.Keys = append(t.Keys, entry.Key)
		if len(entry.Key) == len(home.Key) {
			t.base = entry.Value
		} else {
			t.log = append(t.log, entry)
		}
		return nil
	})
}

// Complete adds what has been packed. Compaction may have run since the keys were read, so rounds decide what is newer.
func (s *Store) Complete(ctx context.Context, at *messages.WindowShard, t *Totals) error {
	packed, err := s.packed(ctx, at, t.base == nil)
	if err != nil {
		return err
	}
	var base []byte
	for _, candidate := range [][]byte{packed, t.base} {
		var stored messages.SumsRound
		if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(candidate, &stored); err != nil {
			return err
		}
		if candidate != nil && stored.Round >= t.Round {
			base = candidate
			t.Round = stored.Round
		}
	}
	t.Parts = [][]byte{base}
	for _, entry := range t.log {
		round := binary.BigEndian.Uint64(entry.Key[len(entry.Key)-8:])
		if round <= t.Round {
			continue
		}
		merged := &messages.MergedParts{}
		if err := merged.UnmarshalVTUnsafe(entry.Value); err != nil {
			return err
		}
		t.Parts = append(t.Parts, merged.Parts...)
		t.LogBytes += len(entry.Value)
		t.Round = round
	}
	return nil
}

func (s *Store) packed(ctx context.Context, at *messages.WindowShard, evenIfCold bool) ([]byte, error) {
	packed, file, err := s.findPacked(ctx, at)
	if err == nil && evenIfCold {
		packed, err = s.orCold(ctx, packed, file, layout.Packed(at).Key)
	}
	if err != nil || packed == nil {
		return nil, err
	}
	return rollup.UnpackTotals(packed)
}

func (s *Store) findPacked(ctx context.Context, at *messages.WindowShard) (hot, file []byte, err error) {
	packedAt := layout.Packed(at)
	home := layout.PackedTotals(packedAt.Partition)
	values, err := s.get(ctx, home, packedAt.Key, home.Cold(topology.Window(at.Window).Period()).Key)
	if err != nil {
		return nil, nil, err
	}
	return values[0], values[1], nil
}

// MayHaveTotals reports whether anything may be stored of a shard of a window. It leaves the cold tier alone.
func (s *Store) MayHaveTotals(ctx context.Context, at *messages.WindowShard) (bool, error) {
	home := layout.State(at)
	page, err := s.hot.Scan(ctx, home.Namespace, layout.ID(home.Partition), sinks.Prefix(home.Key), 1)
	if err != nil || len(page.Entries) > 0 || page.Next != nil {
		return true, err
	}
	hot, file, err := s.findPacked(ctx, at)
	return hot != nil || file != nil, err
}
