package pipeline

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/memory"
)

// gated holds up the writes of links until it is opened.
type gated struct {
	sinks.Store
	reached func()
	open    chan struct{}
}

func (g *gated) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	if namespace == layout.Links {
		g.reached()
		select {
		case <-g.open:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return g.Store.Write(ctx, namespace, batches...)
}

func TestAClientThatHangsUpCancelsOnlyItsWait(t *testing.T) {
	waiting, hangUp := context.WithCancel(t.Context())
	store := &gated{Store: memory.New(), reached: sync.OnceFunc(hangUp), open: make(chan struct{})}
	directory, err := live.New(live.Config{})
	require.NoError(t, err)
	p := New(Config{Store: store, Directory: directory, OnDemand: true})
	require.NoError(t, p.Start(t.Context()))
	defer func() { require.NoError(t, p.Stop(context.Background())) }()

	batch := p.Source.Begin(summing.Rules{})
	record := fmt.Appendf(nil, `{"time":%d,"src":"10.0.0.1","dst":"10.0.0.2"}`, time.Now().Unix())
	require.NoError(t, readers.NewDecoder(readers.Options{}).Decode("input", record, batch))
	require.NoError(t, batch.Commit(t.Context(), source.Claims{}))

	require.ErrorIs(t, p.Settle(waiting), context.Canceled)
	close(store.open)
	require.NoError(t, p.Settle(t.Context()))
	var failed dto.Metric
	require.NoError(t, p.Env.Metrics.FailedRounds.Write(&failed))
	assert.Zero(t, failed.GetCounter().GetValue())
}
