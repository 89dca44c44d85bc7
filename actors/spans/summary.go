package spans

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/persistence"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/traces"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
)

// readSummary returns nil if none of the period's spans has expired.
func readSummary(
	ctx context.Context, env *actors.Env, turn *messages.Turn, number uint32, p topology.Period,
) (*traces.Summary, error) {
	value, err := layout.Summary(calls.Trace, number, p).Get(ctx, env.Store)
	if err != nil {
		return nil, err
	}
	if value != nil {
		stored := &messages.SpanSummary{}
		err := proto.Unmarshal(value, stored)
		return traces.DecodeSummary(stored), err
	}
	forgotten, err := catalog.Forgotten(ctx, env.Store, calls.Trace, p)
	if err != nil || len(forgotten) == 0 {
		return nil, err
	}
	summary := &traces.Summary{Forgotten: forgotten}
	return summary, writeSummary(ctx, env, turn, number, p, summary)
}

func writeSummary(
	ctx context.Context, env *actors.Env, turn *messages.Turn, number uint32, p topology.Period, summary *traces.Summary,
) error {
	write, err := layout.Summary(calls.Trace, number, p).Encode(summary.Encode())
	if err != nil {
		return err
	}
	return persistence.Write(ctx, env, turn, write)
}

// summarise adds the spans that are about to expire to their period's summary. A repeat changes nothing.
func summarise(
	ctx context.Context, env *actors.Env, turn *messages.Turn, number uint32, period topology.Period, blocks []uint32,
) error {
	summary, err := readSummary(ctx, env, turn, number, period)
	if err != nil {
		return err
	}
	if summary == nil {
		summary = &traces.Summary{}
	}
	var spans uint64
	all := map[topology.Window]*traces.Totals{}
	for w := range period.Range().Windows() {
		stored, err := readTotals(ctx, env, number, w)
		if err != nil {
			return err
		}
		all[w] = &stored.Totals
		spans += stored.Spans
	}
	if summary.HasRoom(spans) {
		if err := readBlocks(ctx, env, number, blocks, summary.AddBlock); err != nil {
			return err
		}
	} else if len(blocks) > 0 {
		summary.AddCrowd(all)
	}
	return writeSummary(ctx, env, turn, number, period, summary)
}
