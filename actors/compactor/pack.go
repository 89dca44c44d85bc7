package keeper

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// pack shrinks what only a late record will need of a period: the windows' totals and the intermediaries' memos.
func (c *chore) pack(ctx context.Context) error {
	if err := c.claim(ctx, layout.Windows, layout.Memos); err != nil {
		return err
	}
	totals, err := c.packTotals(ctx)
	if err != nil {
		return err
	}
	memos, err := c.packMemos(ctx)
	if err != nil {
		return err
	}
	return c.write(ctx, append(totals, memos...)...)
}

func (c *chore) packTotals(ctx context.Context) (writes []*messages.Write, err error) {
	loose := layout.States(c.layer, c.partition)
	err = loose.At(nil).Scan(ctx, c.env.Store, loose.Keys(c.span), func(entry sinks.Entry) error {
		packed, err := rollup.PackTotals(entry.Value)
		writes = append(writes, layout.Packed(layout.ShardOf(entry.Key)).Put(packed), loose.At(entry.Key).Put(nil))
		return err
	})
	return writes, err
}

// packMemos keeps only whom each intermediary told in the period. If it is ever resolved again, it tells them all anew.
func (c *chore) packMemos(ctx context.Context) ([]*messages.Write, error) {
	loose := layout.SentMemos(c.partition)
	told := map[string]*messages.Sent{}
	err := loose.At(nil).Scan(ctx, c.env.Store, loose.Keys(c.span), func(entry sinks.Entry) error {
		name := string(loose.Rest(entry.Key))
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
	writes := []*messages.Write{loose.Delete(c.span)}
	for name, sent := range told {
		for node := range sent.Sheets {
			sent.Sheets[node] = 0
		}
		write, err := layout.Told(name, c.span.From.Period()).Encode(sent)
		if err != nil {
			return nil, err
		}
		writes = append(writes, write)
	}
	return writes, nil
}
