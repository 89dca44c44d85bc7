//go:build linux

package faults_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/catalog"
)

const (
	compactorRows = `svcmap_rows_total{stage="compactor"}`
	uncompacted   = "svcmap_uncompacted_periods"
)

// killCompacting kills a member as it begins to compact. The others must finish the work.
func (s *soak) killCompacting(*cluster) time.Duration {
	m := s.oneOf(s.mortals())
	// A new membership ends the rest that maintenance takes after an earlier fault. The restart also zeroes the counter.
	s.stop(m)
	m.start()
	var now metrics
	s.await("a compaction on "+m.URL, func() (err error) {
		if now, err = m.metrics(s.t.Context()); err == nil && now[compactorRows] == 0 {
			err = errors.New("it has compacted nothing")
		}
		return err
	})
	killed := time.Now()
	recovery := s.kill(m)
	left := s.awaitCompaction()
	s.t.Logf("killed a member %.0f rows into a compaction: uncompacted periods went from %.0f to %.0f in %.0f s without it",
		now[compactorRows], now[uncompacted], left, time.Since(killed).Seconds())
	return recovery
}

// awaitCompaction returns the number of uncompacted periods, once that is no more than those with live traffic.
func (s *soak) awaitCompaction() (left float64) {
	period := func(at time.Time) topology.Period { return topology.WindowAt(at.Unix()).Period() }
	s.await("the backfill to be compacted", func() error {
		now, err := s.survivor.metrics(s.t.Context())
		live := calls.Layers * float64(period(time.Now().Add(pieceLength))-period(s.began.Add(-pieceLength))+1)
		if left = now[uncompacted]; err == nil && left > live {
			err = fmt.Errorf("%.0f periods are not", left)
		}
		return err
	})
	return left
}

// awaitColdTier reads the store, since no metric tells which periods are cold. Its patience is for each period.
func (s *soak) awaitColdTier() {
	s.awaitCompaction()
	store := s.openStore()
	defer store.Close()
	backfill := topology.Range{From: topology.WindowAt(firstSlot.Unix()), To: topology.WindowAt(slot(len(s.chapters)).start().Unix())}
	periods := 0
	for layer := range calls.Layer(calls.Layers) {
		manifest, err := catalog.Manifest(s.t.Context(), store, layer)
		require.NoError(s.t, err)
		for _, entry := range manifest.Within(backfill) {
			periods++
			s.await(fmt.Sprintf("period %d of the %s layer to be cold", entry.Period, layer), func() error {
				manifest, err := catalog.Manifest(s.t.Context(), store, layer)
				if err != nil {
					return err
				}
				if now := manifest.Within(entry.Period.Range())[0]; !now.Cold {
					return fmt.Errorf("it is %+v", now)
				}
				return nil
			})
		}
	}
	assert.GreaterOrEqual(s.t, periods, calls.Layers*len(s.episodes)/2)
	s.t.Logf("all %d backfilled periods of the three layers are compacted and cold", periods)
}

func (g *gauges) assertMaintenanceWasShared() {
	var rows [mostMembers]int
	working := 0
	for n, processes := range g.folded {
		for _, folded := range processes {
			rows[n] += int(folded)
		}
		working += min(rows[n], 1)
	}
	g.t.Logf("rows compacted by each member: %v", rows)
	assert.Greater(g.t, working, 1, "members that compacted")
}
