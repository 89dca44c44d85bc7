package kafka

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
)

// gathered is how many records of small messages are summed at once, so that their cache misses overlap.
const gathered = 256

// flows reads flow records, and diverts the messages of other layers. It stands between the decoder and the batch, as a flow.Sink.
type flows struct {
	source  *source.Source
	env     *actors.Env
	decoder *readers.Decoder
	rules   summing.Rules

	batch   *source.Batch
	pending []flow.Record
	outcome outcome
}

func newFlows(topic Topic, into *source.Source, env *actors.Env) *flows {
	f := &flows{source: into, env: env, rules: admit.Rules(topic.Feed(), env.Now())}
	topic.Options.Divert = func(name, format string, content io.Reader) error {
		return f.batch.Others.Read(name, format, content, func() error { return nil })
	}
	f.decoder = readers.NewDecoder(topic.Options)
	return f
}

func (f *flows) begin() {
	f.rules = admit.Rules(f.rules.Feed, f.env.Now())
	f.batch = f.source.Begin(f.rules)
	f.pending = f.pending[:0]
}

func (f *flows) add(message []byte) outcome {
	f.outcome = outcome{}
	if err := f.decoder.Decode("message", unframed(message), f); err != nil {
		f.outcome.fault = err
	}
	return f.outcome
}

// Accept implements flow.Sink.
func (f *flows) Accept(records []flow.Record) {
	if len(records) == 0 {
		return
	}
	f.outcome.records += int64(len(records))
	f.noteTime(records[0].Start)
	f.noteTime(records[len(records)-1].Start)
	if len(records) >= gathered/8 {
		f.batch.Accept(records)
	} else if f.pending = append(f.pending, records...); len(f.pending) >= gathered {
		f.flush()
	}
}

// Skip implements flow.Sink.
func (f *flows) Skip(skip flow.Skip) {
	f.batch.Skip(skip)
	f.noteTime(skip.Start)
	if skip.Reason == flow.Malformed && f.outcome.fault == nil {
		f.outcome.fault = fmt.Errorf("line %d: %s", skip.Line, skip.Detail)
	}
}

func (f *flows) noteTime(start int64) {
	if start <= 0 || start > f.rules.Latest {
		return
	}
	f.outcome.last = start
	if f.outcome.first == 0 {
		f.outcome.first = start
	}
}

func (f *flows) flush() {
	f.batch.Accept(f.pending)
	f.pending = f.pending[:0]
}

func (f *flows) full() bool {
	return f.batch.Rows() >= source.FullRows || f.batch.Others.Size() >= source.FullBytes
}

func (f *flows) commit(ctx context.Context, claims source.Claims) error {
	f.flush()
	return f.batch.Commit(ctx, claims)
}

// markGap goes through a source with metrics of its own, because a mark is no record and must not be counted as one.
func (f *flows) markGap(ctx context.Context, from, to int64) error {
	uncounted := *f.env
	uncounted.Metrics = actors.NewMetrics(nil, f.env.Progress, f.env.Now)
	marks := source.New(&uncounted, math.MaxInt).Begin(f.rules)
	for window := topology.WindowAt(from); window <= topology.WindowAt(to); window++ {
		marks.Skip(flow.Skip{Reason: flow.Lost, Start: window.Start().Unix()})
	}
	return marks.Commit(ctx, source.Claims{})
}
