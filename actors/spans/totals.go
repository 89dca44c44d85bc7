package spans

import (
	"bytes"
	"context"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

const (
	// present bounds the age of the totals that are kept in memory. A backfill seldom returns to a window.
	present = 30 * time.Minute
	// rowBytes is about what a row takes in memory besides its stored form.
	rowBytes = 800
)

// The totals of a window are stored as a base and a log of changes. The log is folded into the base once it is logPerBase
// times as large, so a round writes about as much as it has changed. A small base is not worth a log.
const (
	logPerBase = 2
	smallBase  = 16 << 10
)

type storedTotals struct {
	traces.Totals
	baseBytes, logBytes int
}

// bytes is about what they take in memory, where the log's repeated names are gone.
func (t *storedTotals) bytes() int { return t.baseBytes + t.logBytes/4 + rowBytes*len(t.Calls) }

// apply makes a change, and returns the writes that store it.
func (t *storedTotals) apply(at layout.Location, round uint64, change *traces.Change) ([]*messages.Write, error) {
	t.Apply(change)
	if t.baseBytes >= smallBase && t.logBytes < logPerBase*t.baseBytes {
		entry, err := change.Encode().MarshalVT()
		t.logBytes += len(entry)
		return []*messages.Write{layout.InRound(at, round).Put(entry)}, err
	}
	var writes []*messages.Write
	if t.logBytes > 0 {
		writes = append(writes, at.Delete(sinks.Range{From: sinks.Only(at.Key).To, To: sinks.Prefix(at.Key).To}))
	}
	base, err := t.Encode().MarshalVT()
	t.baseBytes = len(base)
	t.logBytes = 0
	return append(writes, at.Put(base)), err
}

func (p *pairer) totalsOf(ctx context.Context, w topology.Window) (*storedTotals, error) {
	if kept, found := p.recent[w]; found {
		return kept, nil
	}
	return readTotals(ctx, p.env, p.at.Shard, w)
}

func readTotals(ctx context.Context, env *actors.Env, shard uint32, w topology.Window) (*storedTotals, error) {
	at := layout.SpanTotals(shard, w)
	t := &storedTotals{Totals: traces.Totals{Calls: calls.Table{}}}
	return t, at.Scan(ctx, env.Store, sinks.Prefix(at.Key), func(entry sinks.Entry) error {
		if bytes.Equal(entry.Key, at.Key) {
			return t.readBase(entry.Value)
		}
		return t.readChange(entry.Value)
	})
}

func (t *storedTotals) readBase(value []byte) (err error) {
	stored := &messages.SpanTotals{}
	if err := stored.UnmarshalVT(value); err != nil {
		return err
	}
	t.baseBytes = len(value)
	t.Totals, err = traces.DecodeTotals(stored)
	return err
}

func (t *storedTotals) readChange(value []byte) error {
	stored := &messages.SpanChange{}
	if err := stored.UnmarshalVT(value); err != nil {
		return err
	}
	change, err := traces.DecodeChange(stored)
	t.logBytes += len(value)
	t.Apply(change)
	return err
}
