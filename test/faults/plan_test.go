//go:build linux

package faults_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	seedFlag     = flag.Uint64("seed", 1, "chooses the fleet, the faults, their victims and their timing; 0 picks one")
	faultsFlag   = flag.Int("faults", 0, "how many faults to run (default: each one once)")
	onlyFlag     = flag.String("only", "", "run only the faults that match this `pattern`")
	stallFlag    = flag.Duration("stall", 6*time.Second, "how long the store is stalled at the end; 0 leaves that out")
	clustersFlag = flag.Int("clusters", 1, "how many clusters share the faults, side by side")
)

// A chapter of about 20,000 records lasts up to 12 seconds.
const (
	chapterConnections = 4000
	chapterMessages    = 240
	chapterPause       = 50 * time.Millisecond
)

// recoveryAim is the time above which the members' logs are shown.
const recoveryAim = 10 * time.Second

func TestClusterLosesNothing(t *testing.T) {
	seed := chooseSeed(t)
	plan := planFaults(t, seed, faults(), *faultsFlag)
	times := newRecoveries(t, seed)
	var clusters sync.WaitGroup // t.Parallel would allow only one for each core
	for n := range *clustersFlag {
		clusters.Go(func() {
			t.Run(fmt.Sprint("cluster ", n), func(t *testing.T) {
				share := plan[n*len(plan) / *clustersFlag : (n+1)*len(plan) / *clustersFlag]
				newCluster(t, seed+uint64(n), extra{}).endure(share, n == 0 && *stallFlag > 0, times)
			})
		})
	}
	clusters.Wait()
}

func chooseSeed(t *testing.T) uint64 {
	seed := cmp.Or(*seedFlag, rand.Uint64N(1e9)+1)
	t.Logf("seed %d", seed)
	return seed
}

// planFaults deals from shuffled decks, so that each fault comes about equally often. A count of 0 is one deck.
func planFaults(t *testing.T, seed uint64, deck []fault, count int) (plan []fault) {
	wanted, err := regexp.Compile(*onlyFlag)
	require.NoError(t, err)
	deck = slices.DeleteFunc(deck, func(f fault) bool { return !wanted.MatchString(f.name) })
	require.NotEmpty(t, deck, "-only matches no fault")
	random := rand.New(rand.NewPCG(seed, 1))
	if count == 0 {
		count = len(deck)
	}
	for len(plan) < count {
		random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		plan = append(plan, deck...)
	}
	return plan[:count]
}

// endure runs the faults one after another, and at the end checks that none has harmed an earlier one's records.
func (c *cluster) endure(plan []fault, stall bool, times *recoveries) {
	c.suffer(fault{run: harmless})
	defer c.watch(witnessPause)()
	for _, f := range c.possible(plan) {
		times.add(c.t, f.name, c.suffer(f))
	}
	if stall {
		c.timed(func() { c.resize(usualMembers) })
		times.add(c.t, "store-stall", c.stall(*stallFlag))
	}
	c.verify(c.chapters...)
}

func harmless(*cluster) time.Duration { return 0 }

// possible leaves out the faults that this machine does not allow, and says so.
func (c *cluster) possible(plan []fault) []fault {
	allowed := slices.DeleteFunc(slices.Clone(plan), func(f fault) bool { return f.cuts && c.shared != nil })
	if len(allowed) < len(plan) {
		require.NotEqual(c.t, "true", os.Getenv("CI"), c.shared)
		c.t.Run("cuts", func(t *testing.T) { t.Skip(c.shared) })
	}
	return allowed
}

// suffer lets a fault fall into the middle of a chapter, which every member must then show exactly.
func (c *cluster) suffer(f fault) time.Duration {
	ch := c.nextChapter(chapterConnections, chapterMessages)
	finish := c.trickle(ch, chapterPause)
	defer finish()
	if len(c.those(true)) != usualMembers {
		c.timed(func() { c.resize(usualMembers) })
	}
	c.linger(time.Second)
	logs := c.logsFromNow()
	recovery := f.run(c)
	if recovery > recoveryAim {
		c.t.Logf("the recovery from %s was slow:\n%s", f.name, logs())
	}
	c.timed(finish)
	c.verify(ch)
	ch.messages = nil
	return recovery
}

type recoveries struct {
	mutex sync.Mutex
	times map[string][]time.Duration
}

// newRecoveries prints its table when the test ends.
func newRecoveries(t *testing.T, seed uint64) *recoveries {
	r := &recoveries{times: map[string][]time.Duration{}}
	t.Cleanup(func() { t.Logf("seed %d; seconds until a new record is visible on all members:\n%s", seed, r) })
	return r
}

func (r *recoveries) add(t *testing.T, name string, recovery time.Duration) {
	t.Logf("%s: %s, recovered in %.1f s", time.Now().Format(time.TimeOnly), name, recovery.Seconds())
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.times[name] = append(r.times[name], recovery)
}

func (r *recoveries) String() string {
	var table strings.Builder
	fmt.Fprintf(&table, "%-18s %5s %7s %6s\n", "fault", "runs", "median", "worst")
	for _, name := range slices.Sorted(maps.Keys(r.times)) {
		times := slices.Sorted(slices.Values(r.times[name]))
		fmt.Fprintf(&table, "%-18s %5d %7.1f %6.1f\n", name, len(times), times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
	}
	return table.String()
}
