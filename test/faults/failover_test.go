//go:build linux

package faults_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
	"github.com/svcmap/svcmap/test/testenv"
)

const (
	rewindsMetric = "svcmap_store_rewinds_total"
	// upcoming includes the open window, whenever that ends.
	upcoming = present + "&to=4000000000"

	folderProbes probe = "192.168.0.4"
	lostProbes   probe = "192.168.0.5"
)

// newFailoverCluster has two members on loopback, whose store is whichever of two servers takes writes.
func newFailoverCluster(t *testing.T, args ...string) (*cluster, *testenv.Replica) {
	c := &cluster{t: t, seed: 1, random: rand.New(rand.NewPCG(1, 0)), postgres: testenv.StartPostgres(t)}
	c.regions = []*region{newRegion(t, "eu")}
	replica := c.postgres.StartReplica()
	args = append(args, "--consul", testenv.StartConsul(t).Address, "--store", replica.EitherURL(),
		"--cluster-ttl", "1h", "--inventory", c.inventory(),
		"--kafka", fmt.Sprintf("kafka://%s/%s?region=eu", c.regions[0].broker.Address, topic))
	for range 2 {
		m := &member{Server: harness.NewServer(t, args...)}
		m.start()
		c.members = append(c.members, m)
	}
	c.recovered(time.Now())
	return c, replica
}

// post sends one record until it is acknowledged.
func (c *cluster) post(m *member, p probe, key string) {
	record := p.record(time.Now())
	c.await("a record to be taken", func() error {
		answer, err := m.Try(http.MethodPost, "/v1/ingest", http.Header{"Idempotency-Key": {key}}, record)
		if err == nil && answer.Status != http.StatusOK {
			err = fmt.Errorf("%d: %s", answer.Status, answer.Body)
		}
		return err
	})
}

// awaitCount returns the last member's first answer with so many of the probe's records.
func (c *cluster) awaitCount(p probe, want uint64) (answer *servicemap.Map) {
	for _, m := range c.those(true) {
		c.await(fmt.Sprintf("%d records of %s on %s", want, p, m.URL), func() (err error) {
			if answer, err = c.awaitGraph(m, upcoming); err == nil && p.count(answer) != want {
				err = fmt.Errorf("it shows %d", p.count(answer))
			}
			return err
		})
	}
	return answer
}

func showsLossAt(answer *servicemap.Map, at time.Time) bool {
	return slices.ContainsFunc(answer.Gaps, func(gap servicemap.Gap) bool {
		return gap.Reason == servicemap.RecordsLost && gap.Feed == "store" && !gap.From.After(at) && gap.To.After(at)
	})
}

func TestFailoverToALaggingReplicaIsNoticedAndMarked(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	c, replica := newFailoverCluster(t, "--follow", folder)
	c.postgres = replica.Postgres
	quiet := c.nextChapter(chapterConnections, chapterMessages)
	busy := c.nextChapter(chapterConnections, chapterMessages)
	finishBusy := c.trickle(busy, chapterPause)
	defer finishBusy()
	c.post(c.members[0], httpProbes, "before")
	c.awaitCount(httpProbes, 1)

	replica.HoldBack()
	lostAt := time.Now()
	c.trickle(quiet, 0)()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "flows.log"), folderProbes.record(lostAt), 0o644))
	c.post(c.members[0], lostProbes, "lost")
	c.awaitCount(folderProbes, 1)
	c.awaitCount(lostProbes, 1)
	replica.Promote()

	c.post(c.members[1], httpProbes, "after")
	c.awaitCount(httpProbes, 2)
	c.awaitCount(lostProbes, 0)
	c.awaitCount(folderProbes, 1)
	finishBusy()
	c.recovered(time.Now())
	c.verify(quiet, busy)
	for _, m := range c.members {
		assert.Positive(t, m.Metric(rewindsMetric))
		assert.Contains(t, m.Log(), "the store has gone back in time")
		assert.Contains(t, operator(t, m.Server, "status").Stdout, "The store went back in time")
		assert.True(t, showsLossAt(c.freshMap(m, upcoming, lostAt), lostAt))
		assert.False(t, showsLossAt(c.freshMap(m, quiet.query(), lostAt), quiet.start()))
	}

	restarted := c.members[0]
	c.stop(restarted)
	restarted.start()
	assert.True(t, showsLossAt(c.freshMap(restarted, upcoming, lostAt), lostAt))
	assert.Zero(t, restarted.Metric(rewindsMetric))
}

func TestFailoverThatLosesNothingIsNoGap(t *testing.T) {
	t.Parallel()
	c, replica := newFailoverCluster(t)
	c.postgres = replica.Postgres
	replica.MakeSynchronous()
	ch := c.nextChapter(chapterConnections, chapterMessages)
	finish := c.trickle(ch, chapterPause)
	defer finish()
	c.post(c.members[0], httpProbes, "before")
	failedAt := time.Now()
	replica.Promote()

	c.post(c.members[1], httpProbes, "after")
	finish()
	c.recovered(time.Now())
	c.verify(ch)
	// A member checks once more as it stops.
	for _, m := range c.members {
		c.stop(m)
		assert.NotContains(t, m.Log(), "gone back in time")
		m.start()
	}
	assert.False(t, showsLossAt(c.awaitCount(httpProbes, 2), failedAt))
}

func TestKafkaIsReadAgainAfterAFailoverThoughNothingNewComes(t *testing.T) {
	t.Parallel()
	c, replica := newFailoverCluster(t)
	replica.HoldBack()
	c.recovered(time.Now())
	replica.Promote()
	for _, m := range c.members {
		c.await("the loss to be noticed", func() error {
			if m.Metric(rewindsMetric) == 0 {
				return errors.New("it is not")
			}
			return nil
		})
	}
	noticed := time.Now()
	for _, m := range c.members {
		c.freshMap(m, upcoming, noticed)
	}
	c.awaitCount(kafkaProbes, c.probes)
}
