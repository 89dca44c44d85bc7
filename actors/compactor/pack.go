package compactor

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// pack shrinks what only a late record will need of a period: the windows' totals and the intermediaries' checkpoints.
func (c *step) pack(ctx context.Context) error {
	if err := c.reserve(ctx, layout.Windows, layout.Checkpoints); err != nil {
		return err
	}
	totals, err := c.packTotals(ctx)
	if err != nil {
		return err
	}
	checkpoints, err := c.packCheckpoints(ctx)
	if err != nil {
		return err
	}
	return c.replace(ctx, append(totals, checkpoints...)...)
}

func (c *step) packTotals(ctx context.Context) (writes []*messages.Write, err error) {
	for _, lane := range c.env.Lanes(layout.Stage(c.layer)) {
		ledger, err := inbox.ReadLedger(ctx, c.env.Store, lane)
		if err != nil {
			return nil, err
		}
		for w := range c.span.Windows() {
			if layout.State(lane.At(w)).Partition != c.partition {
				continue
			}
			if writes, err = c.packWindow(ctx, lane.At(w), ledger.Closed(), writes); err != nil {
				return nil, err
			}
		}
	}
	return writes, nil
}

// packWindow leaves out the rounds that may yet be undone.
func (c *step) packWindow(
	ctx context.Context, at *messages.WindowShard, closed uint64, writes []*messages.Write,
) ([]*messages.Write, error) {
	totals, err := c.env.Blocks.Unpacked(ctx, at, closed)
	if err != nil || len(totals.Keys) == 0 {
		return writes, err
	}
	if err := c.env.Blocks.Complete(ctx, at, totals); err != nil {
		return nil, err
	}
	merged, err := aggregate.Merge(totals.Round, totals.Parts)
	if err != nil {
		return nil, err
	}
	packed, err := rollup.PackTotals(merged)
	home := layout.State(at)
	all := sinks.Range{From: home.Key, To: sinks.Only(totals.Keys[len(totals.Keys)-1]).To}
	return append(writes, layout.Packed(at).Put(packed), home.Delete(all)), err
}

// packCheckpoints keeps only whom each intermediary told in the period. If it is ever resolved again, it tells them all anew.
func (c *step) packCheckpoints(ctx context.Context) ([]*messages.Write, error) {
	uncompacted := layout.SentCheckpoints(c.partition)
	told := map[string]*messages.Sent{}
	err := uncompacted.At(nil).Scan(ctx, c.env.Store, uncompacted.Keys(c.span), func(entry sinks.Entry) error {
		name := string(uncompacted.Rest(entry.Key))
		if told[name] == nil {
			told[name] = &messages.Sent{}
			if err := layout.Told(name, c.span.From.Period()).Read(ctx, c.env.Store, told[name]); err != nil {
				return err
			}
		}
		return proto.UnmarshalOptions{Merge: true}.Unmarshal(entry.Value, told[name])
	})
	if err != nil || len(told) == 0 {
		return nil, err
	}
	writes := []*messages.Write{uncompacted.Delete(c.span)}
	for name, sent := range told {
		for node := range sent.Sheets {
			sent.Sheets[node] = 0
		}
		sent.Lane = 0
		sent.Epoch = 0
		write, err := layout.Told(name, c.span.From.Period()).Encode(sent)
		if err != nil {
			return nil, err
		}
		writes = append(writes, write)
	}
	return writes, nil
}
