//go:build linux

package faults_test

import (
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
	seed := *seedFlag
	if seed == 0 {
		seed = rand.Uint64N(1e9) + 1
	}
	t.Logf("seed %d", seed)
	plan, times := planFaults(t, seed), &recoveries{times: map[string][]time.Duration{}}
	t.Cleanup(func() { t.Logf("seed %d; seconds until a new record is visible on all members:\n%s", seed, times) })
	var clusters sync.WaitGroup // t.Parallel would allow only one for each core
	for n := range *clustersFlag {
		clusters.Go(func() {
			t.Run(fmt.Sprint("cluster ", n), func(t *testing.T) {
				share := plan[n*len(plan) / *clustersFlag : (n+1)*len(plan) / *clustersFlag]
				newCluster(t, seed+uint64(n)).endure(share, n == 0 && *stallFlag > 0, times)
			})
		})
	}
	clusters.Wait()
}

// planFaults deals from shuffled decks, so that each fault comes about equally often.
func planFaults(t *testing.T, seed uint64) (plan []fault) {
	wanted, err := regexp.Compile(*onlyFlag)
	require.NoError(t, err)
	deck := slices.DeleteFunc(faults(), func(f fault) bool { return !wanted.MatchString(f.name) })
	require.NotEmpty(t, deck, "-only matches no fault")
	count, random := *faultsFlag, rand.New(rand.NewPCG(seed, 1))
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
	first, _ := c.suffer(fault{run: func(*cluster) time.Duration { return 0 }})
	chapters := []*chapter{first}
	defer c.watch()()
	note := func(name string, ch *chapter, recovery time.Duration) {
		c.t.Logf("%s: %s, recovered in %.1f s", time.Now().Format(time.TimeOnly), name, recovery.Seconds())
		ch.messages, chapters = nil, append(chapters, ch)
		times.add(name, recovery)
	}
	for _, f := range plan {
		if f.cuts && c.shared != nil {
			require.NotEqual(c.t, "true", os.Getenv("CI"), c.shared)
			c.t.Run(f.name, func(t *testing.T) { t.Skip(c.shared) })
			continue
		}
		ch, recovery := c.suffer(f)
		note(f.name, ch, recovery)
	}
	if stall {
		c.timed(func() { c.resize(usualMembers) })
		ch, catchUp := c.stall(*stallFlag)
		note("store-stall", ch, catchUp)
	}
	c.verify(chapters...)
}

// suffer lets a fault fall into the middle of a chapter, which every member must then show exactly.
func (c *cluster) suffer(f fault) (*chapter, time.Duration) {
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
	return ch, recovery
}

type recoveries struct {
	mutex sync.Mutex
	times map[string][]time.Duration
}

func (r *recoveries) add(name string, recovery time.Duration) {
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
