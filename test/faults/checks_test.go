//go:build linux

package faults_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/client"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/server/status"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/catalog"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/engines"
)

// requestLimit frees a request to a member that is paused, or that waits for one, unless its context has a deadline.
const requestLimit = 2 * time.Second

var errPartial = errors.New("the answer is marked as partial")

func (m *member) request(ctx context.Context, do func(context.Context, *client.Client) error) error {
	server, err := client.New(m.URL, "", "")
	if err != nil {
		return err
	}
	if _, bounded := ctx.Deadline(); bounded {
		return do(ctx, server)
	}
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	return do(ctx, server)
}

// awaitGraph is graph for an answer that the test cannot go on without, however slow the machine is.
func (c *cluster) awaitGraph(m *member, span string) (*servicemap.Map, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience/2)
	defer cancel()
	return m.graph(ctx, span)
}

// awaitStage waits until a running member names what holds the cluster up.
func (c *cluster) awaitStage(stage string) {
	m := c.pick(true)
	c.await("the status to blame the "+stage, func() error {
		if found := m.status(c.t).HeldUpBy.Stage; found != stage {
			return fmt.Errorf("it blames %q", found)
		}
		return nil
	})
}

// graph returns the map of a span of time, or an error unless the member claims that it is whole.
func (m *member) graph(ctx context.Context, span string) (*servicemap.Map, error) {
	query, _ := url.ParseQuery(span) // the test's own text
	answer := &servicemap.Map{}
	err := m.request(ctx, func(ctx context.Context, server *client.Client) error {
		return server.Do(ctx, http.MethodGet, "/v1/graph", query, http.Header{"Connection": {"close"}}, nil, answer)
	})
	if err == nil && answer.Partial != nil {
		err = fmt.Errorf("%w: %v", errPartial, answer.Partial.Reasons)
	}
	return answer, err
}

func (m *member) status(t testing.TB) (cluster status.Cluster) {
	require.NoError(t, json.Unmarshal([]byte(m.OK(http.MethodGet, status.StatusPath, nil)), &cluster))
	return cluster
}

// asOf is the time before which an answer claims to hold all that was acknowledged.
func asOf(m *servicemap.Map) time.Time {
	if m.Freshness.AsOf == nil {
		return time.Time{}
	}
	return *m.Freshness.AsOf
}

// recovered produces a record to every partition, and returns the time since a moment once all members show them all.
func (c *cluster) recovered(since time.Time) time.Duration {
	for place := range partitions * len(c.regions) {
		c.produce(place, kafkaProbes.record(time.Now()))
		c.probes++
	}
	for _, m := range c.those(true) {
		c.await("new records on "+m.URL, func() error {
			answer, err := c.awaitGraph(m, present)
			require.LessOrEqual(c.t, kafkaProbes.count(answer), c.probes, "a record was counted twice")
			if err == nil && kafkaProbes.count(answer) < c.probes {
				err = fmt.Errorf("%d of %d are visible", kafkaProbes.count(answer), c.probes)
			}
			return err
		})
	}
	return time.Since(since)
}

// verify gives each member one chance: its first answer that claims to be whole and fresh must be the true map.
// The chapters must have been read from Kafka.
func (c *cluster) verify(chapters ...*chapter) {
	read := time.Now()
	// This only spares the wait for a backfill's next turn, so its outcome does not matter.
	_, _ = c.pick(true).Try(http.MethodPost, "/v1/ingest/settle", nil, nil)
	for _, ch := range chapters {
		for _, m := range c.those(true) {
			require.NoError(c.t, ch.truth.Check(c.freshMap(m, ch.query(), read)), "chapter %d on %s", ch.slot, m.URL)
		}
		c.verified.Store(ch)
	}
	c.countRecords(chapters)
}

// freshMap returns a member's first answer that claims to hold all that was acknowledged before a moment.
func (c *cluster) freshMap(m *member, span string, since time.Time) (answer *servicemap.Map) {
	c.await("a fresh map on "+m.URL, func() (err error) {
		if answer, err = c.awaitGraph(m, span); err == nil && asOf(answer).Before(since) {
			err = fmt.Errorf("the answer is as of %v", asOf(answer))
		}
		return err
	})
	return answer
}

func (c *cluster) openStore() sinks.Store {
	store, err := engines.Open(c.t.Context(), engines.Config{URLs: []string{c.postgres.URL}})
	require.NoError(c.t, err)
	return store
}

// countRecords reads the count from the store, which is where every member reads it.
func (c *cluster) countRecords(chapters []*chapter) {
	store := c.openStore()
	defer store.Close()
	for _, ch := range chapters {
		span := topology.Range{From: topology.WindowAt(ch.start().Unix()), To: topology.WindowAt(ch.start().Add(time.Hour).Unix())}
		coverage, err := catalog.Coverage(c.t.Context(), store, span)
		require.NoError(c.t, err)
		var heard, lost uint64
		for w, feeds := range coverage {
			for _, feed := range feeds {
				if span.Contains(w) {
					heard += feed.Heard
					lost += feed.Lost
				}
			}
		}
		require.Equal(c.t, ch.truth.Records+ch.truth.NoData, heard, "records of chapter %d", ch.slot)
		require.Zero(c.t, lost)
	}
}
