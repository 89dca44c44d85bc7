// Package metrics is the server's ways in for metrics: remote write, OTLP, scraping and Server-Sent Events.
package metrics

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/actors/samples"
	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/feeds/otlp"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/decode"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const (
	// maxBody bounds a remote write and a scrape, decompressed.
	maxBody = 64 << 20
	// patience is how long a request waits for its turn before it is told to come again.
	patience = 2 * time.Second
)

// Receiver stores the samples that reach one member. It is safe for concurrent use.
type Receiver struct {
	env     *actors.Env
	source  *source.Source
	catalog *ipc.Catalog
	gate    *admit.Gate
	// scrapes bounds those under way.
	scrapes *semaphore.Weighted
}

// New returns a receiver that has started nothing.
func New(env *actors.Env, source *source.Source) *Receiver {
	places := int64(admit.PlacesPerCore * runtime.GOMAXPROCS(0))
	return &Receiver{
		env: env, source: source, catalog: ipc.NewCatalog(env.Mappings),
		gate:    admit.NewGate(admit.Limits{Patience: patience}, source.AwaitCredit),
		scrapes: semaphore.NewWeighted(2 * places),
	}
}

func (r *Receiver) collect(input string) *ipc.Collector {
	now := r.env.Now()
	return r.catalog.Collect(ipc.Rules{Input: input, Shards: r.env.Shards, Now: now.UnixNano(), Earliest: r.env.History.Earliest(calls.IPC)})
}

// commit returns once the samples are durable.
func (r *Receiver) commit(ctx context.Context, collector *ipc.Collector, feed string, claims source.Claims) (*servicemap.Records, error) {
	encoded, err := samples.Drain(collector, feed)
	if err == nil {
		err = r.source.Commit(ctx, encoded, claims)
	}
	return encoded.Records, err
}

// take stores the samples of one request.
func (r *Receiver) take(
	ctx context.Context, feed string, read func(*ipc.Collector) error,
) (records *servicemap.Records, err error) {
	var collector *ipc.Collector
	decode := func() error {
		collector = r.collect("request")
		return read(collector)
	}
	err = r.gate.Take(ctx, decode, func(ctx context.Context) error {
		records, err = r.commit(ctx, collector, feed, source.Claims{})
		return err
	})
	return records, err
}

// OTLP is the signal of metrics.
func (r *Receiver) OTLP() otlp.Signal {
	return otlp.Signal{Route: otlp.Metrics, Export: func(ctx context.Context, request otlp.Request) (otlp.Partial, error) {
		records, err := r.take(ctx, "otlp-metrics", func(into *ipc.Collector) error { return decode.OTLP(request.Body, request.JSON, into) })
		if err != nil {
			return otlp.Partial{}, err
		}
		if n, reason := invalid(records); reason != nil {
			return otlp.Partial{Rejected: int64(n), Reason: reason.Error()}, nil
		}
		return otlp.Partial{}, nil
	}}
}

// invalid counts the samples that their sender should hear of. Those that merely say nothing of calls are not among them.
func invalid(records *servicemap.Records) (n uint64, reason error) {
	n = records.Skipped[string(flow.Malformed)] + records.Skipped[string(flow.Future)]
	switch {
	case n == 0:
		return 0, nil
	case len(records.Problems) > 0:
		reason = errors.New(records.Problems[0].Detail)
	default:
		reason = errors.New("the time is over an hour ahead of the server's clock")
	}
	return n, fmt.Errorf("%d of %d samples are invalid, and the others were taken: %w", n, records.Read, reason)
}
