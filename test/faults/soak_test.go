//go:build linux

package faults_test

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/svcmap/svcmap/test/testenv"
)

var soakFlag = flag.Duration("soak", 0, "how long TestSoak runs; 0 skips it")

const (
	// faultEvery leaves the members time for their maintenance. A fault that takes longer puts off the next.
	faultEvery = 30 * time.Second
	// lateBy is the number of faults after which an episode's last piece arrives, by when its period is cold.
	lateBy = 4
)

// soak is a cluster that takes all three layers, live and as a backfill, and keeps their history.
type soak struct {
	*cluster
	shop     *shop
	gauges   *gauges
	episodes []*episode
	began    time.Time
}

func TestSoak(t *testing.T) {
	if *soakFlag == 0 {
		t.Skip("needs -soak, such as -soak 30m")
	}
	seed := chooseSeed(t)
	s := newSoak(t, seed)
	times := newRecoveries(t, seed)
	deck := append(faults(), fault{name: "kill-compacting", run: s.killCompacting})
	plan := s.possible(planFaults(t, seed, deck, int(*soakFlag/faultEvery)))

	s.suffer(fault{run: harmless})
	s.began = time.Now()
	stopGauges := s.gauges.follow()
	stopWitness := s.watch(time.Second)
	stopQueries := s.askAround()
	stopLive := s.shop.goLive()
	for n, f := range plan {
		if time.Since(s.began) < *soakFlag {
			times.add(t, f.name, s.sufferWithBackfill(f))
			time.Sleep(time.Until(s.began.Add(faultEvery * time.Duration(n+1))))
			s.gauges.logSurvivor()
		}
	}
	time.Sleep(time.Until(s.began.Add(*soakFlag)))
	stopGauges()
	live := stopLive()
	stopQueries()
	stopWitness()

	s.gauges.assertFlat()
	s.gauges.assertMaintenanceWasShared()
	s.verifyAll(live)
}

func newSoak(t *testing.T, seed uint64) *soak {
	bucket := testenv.StartSeaweed(t)
	shop := newShop()
	c := newCluster(t, seed, extra{
		args: []string{
			"--inventory", shop.inventory(t), "--retention", "5m=13mo", "--compact-after", "5s", "--cold-after", "2d",
			"--blobs", bucket.URL("soak"), "--blobs-access-key", bucket.AccessKey, "--blobs-secret-key", bucket.SecretKey,
		},
		services: []string{strings.TrimPrefix(bucket.Endpoint, "http://")},
	})
	shop.cluster = c
	c.survivor = c.members[0]
	c.survivor.start()
	return &soak{cluster: c, shop: shop, gauges: &gauges{cluster: c}}
}

// sufferWithBackfill lets a fault fall into a chapter, a new episode, and the late piece of an old one.
func (s *soak) sufferWithBackfill(f fault) time.Duration {
	next := s.shop.newEpisode(slot(len(s.chapters)))
	pieces := next.early
	completed := []*episode(nil)
	if s.episodes = append(s.episodes, next); len(s.episodes) > lateBy {
		old := s.episodes[len(s.episodes)-1-lateBy]
		pieces = append([]piece{old.late}, pieces...)
		completed = append(completed, old)
	}
	sent := s.shop.backfill(pieces)
	recovery := s.suffer(fault{name: f.name, run: func(c *cluster) time.Duration {
		defer sent()
		return f.run(c)
	}})
	for _, e := range completed {
		s.shop.verify(e.stretch)
		s.shop.complete(e.stretch)
	}
	return recovery
}

// verifyAll checks everything that was ever sent, once all of the backfill is in the cold tier.
func (s *soak) verifyAll(live stretch) {
	for _, e := range s.episodes[max(len(s.episodes)-lateBy, 0):] {
		s.shop.backfill([]piece{e.late})()
	}
	s.timed(func() { s.resize(usualMembers) })
	rollingRestart(s.cluster) // which ends any rest that maintenance takes after a failure
	s.shop.verify(live)
	s.awaitColdTier()
	s.verify(s.chapters...)

	whole := totals{}
	records := uint64(0)
	for _, e := range s.episodes {
		s.shop.verify(e.stretch)
		whole.add(e.truth)
	}
	for _, ch := range s.chapters {
		whole.addFlows(ch.truth)
		records += ch.truth.Records
	}
	// Whole months, weeks and days answer this.
	span := between(firstSlot.AddDate(0, -2, 0), slot(len(s.chapters)).start().AddDate(0, 2, 0))
	for _, m := range s.those(true) {
		assert.Subset(s.t, totalsOf(s.freshMap(m, span, s.began)), whole, "all of the backfill on %s", m.URL)
	}
	s.t.Logf("sent %d flow records of the fleet, and of the shop %s", records, &s.shop.sent)
	s.t.Logf("live totals: %s", live.truth)
	s.t.Logf("backfilled totals: %s", whole)
}
