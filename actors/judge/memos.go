package judge

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// unnamedAt is beside the clues, so that both are written and expire together, but can be read without them.
func unnamedAt(p topology.Period) layout.Location {
	at := layout.Clues(p)
	at.Key = append(at.Key, 'u')
	return at
}

func readUnnamed(ctx context.Context, store sinks.Store, p topology.Period) (*topology.Unnamed, error) {
	stored := &messages.Unnamed{}
	if err := unnamedAt(p).Read(ctx, store, stored); err != nil {
		return nil, err
	}
	return topology.DecodeUnnamed(stored), nil
}

func readClues(ctx context.Context, store sinks.Store, p topology.Period) (clues *topology.Clues, err error) {
	stored := &messages.Clues{}
	if err := layout.Clues(p).Read(ctx, store, stored); err != nil {
		return nil, err
	}
	clues = topology.DecodeClues(stored)
	clues.Unnamed, err = readUnnamed(ctx, store, p)
	return clues, err
}

// save stages the clues as memos: a repeat of the round must find the same windows touched, until the settler has them.
func (j *judge) save(ctx context.Context, round uint64, changed map[topology.Period]bool) error {
	memos := map[*layout.Location]proto.Message{}
	for p, state := range j.periods {
		at := layout.Clues(p)
		if changed[p] {
			memos[&at] = state.clues.Encode()
		}
		if at, unnamed := unnamedAt(p), state.clues.Unnamed; unnamed.Changed {
			memos[&at] = unnamed.Encode()
			unnamed.Changed = false
		}
	}
	var writes []*messages.Write
	for at, memo := range memos {
		write, err := at.Encode(memo)
		if err != nil {
			return err
		}
		write.Memo, writes = true, append(writes, write)
	}
	return persistence.Stage(ctx, j.env, round, writes...)
}
