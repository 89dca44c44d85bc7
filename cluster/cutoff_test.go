package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	protocluster "github.com/asynkron/protoactor-go/cluster"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/cluster/internal/transport"
	"github.com/svcmap/svcmap/test/testenv"
)

// listingOf takes, for the members a, b, c and so on, the letters of those that each cannot reach. a is the senior.
func listingOf(complaints ...string) (entries []entry) {
	for i, letters := range complaints {
		var addresses []string
		for _, letter := range letters {
			addresses = append(addresses, string(letter)+":1")
		}
		member := &protocluster.Member{Host: string(rune('a' + i)), Port: 1}
		unreachable := strings.Fields(nameUnreachable(addresses))
		entries = append(entries, entry{member: member, since: int64(i), unreachable: unreachable})
	}
	return entries
}

func TestWhoIsCutOff(t *testing.T) {
	for name, c := range map[string]struct {
		complaints []string
		want       string
	}{
		"all is well":                        {[]string{"", "", ""}, ""},
		"the senior is alone":                {[]string{"bc", "a", "a"}, "a"},
		"and only one peer has said so":      {[]string{"bc", "", "a"}, "a"},
		"one link of three":                  {[]string{"b", "a", ""}, "b"},
		"a cluster of two":                   {[]string{"b", "a"}, "b"},
		"of which one misses itself too":     {[]string{"ab", "a"}, "a"},
		"a paused member says nothing":       {[]string{"c", "c", ""}, ""},
		"one that has woken blames the rest": {[]string{"", "", "ab"}, ""},
		"the smaller side goes":              {[]string{"cde", "cde", "ab", "ab", "ab"}, "ab"},
		"of equal sides one stays whole":     {[]string{"cd", "cd", "ab", "ab"}, "cd"},
		"nobody reaches anybody":             {[]string{"abc", "abc", "abc"}, "bc"},
	} {
		got := strings.ReplaceAll(strings.Join(cutOff(listingOf(c.complaints...)), ""), ":1", "")
		assert.Equal(t, c.want, got, name)
	}
}

// As a cut mends, complaints are withdrawn one at a time. Whoever has left must not be swapped for a peer meanwhile.
func TestWithdrawnComplaintsMoveNobodyOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		entries := listingOf(rapid.SliceOfN(rapid.StringMatching("a?b?c?d?e?"), 2, 5).Draw(t, "complaints")...)
		aside := cutOff(entries)
		for i := range entries {
			entries[i].cutOff = slices.Contains(aside, entries[i].member.Address())
		}
		require.Equal(t, aside, cutOff(entries))
		for i := range entries {
			entries[i].unreachable = slices.DeleteFunc(entries[i].unreachable, func(string) bool {
				return rapid.Bool().Draw(t, "withdrawn")
			})
		}
		require.Subset(t, aside, cutOff(entries))
	})
}

func TestThePlacedReachEachOtherAndNobodyLeavesWithoutCause(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		complaints := rapid.SliceOfN(rapid.StringMatching("a?b?c?d?e?f?"), 1, 6).Draw(t, "complaints")
		entries := listingOf(complaints...)
		aside := cutOff(entries)
		placed := entriesWhere(entries, func(e entry) bool { return !slices.Contains(aside, e.member.Address()) })
		require.NotEmpty(t, placed)
		for _, e := range entries {
			cutFromPlaced := slices.ContainsFunc(placed, func(other entry) bool {
				return other.member != e.member &&
					strings.Contains(complaints[e.since], other.member.Host) &&
					strings.Contains(complaints[other.since], e.member.Host)
			})
			require.Equal(t, cutFromPlaced, slices.Contains(aside, e.member.Address()), e.member.Host)
		}
		require.Equal(t, aside, cutOff(rapid.Permutation(entries).Draw(t, "order")))
	})
}

func TestALongComplaintFitsConsul(t *testing.T) {
	var addresses []string
	for i := range 200 {
		addresses = append(addresses, fmt.Sprint("host:", i))
	}
	assert.LessOrEqual(t, len(nameUnreachable(addresses)), 512)
}

func TestProbationGrowsWithEachRelapseAndIsForgiven(t *testing.T) {
	r := reach{ttl: time.Second}
	var now time.Duration
	step := func(contact transport.Contact) bool {
		now += time.Second
		return len(r.observe(now, map[string]transport.Contact{"peer": contact})) > 0
	}
	probation := func() (seconds int) {
		require.True(t, step(transport.Silent))
		require.True(t, step(transport.Untried), "a new link proves nothing")
		for seconds = 1; step(transport.Answering); {
			seconds++
		}
		return seconds
	}
	require.False(t, step(transport.Late))
	for _, want := range []int{2, 4, 8, 16, 32, 32} {
		require.Equal(t, want, probation())
	}
	for range forgiveness {
		step(transport.Answering)
	}
	require.Equal(t, 2, probation())
}

func TestLinksThatFallSilentTogetherAreNamedTogether(t *testing.T) {
	r := reach{ttl: time.Second}
	contacts := map[string]transport.Contact{"a": transport.Silent, "b": transport.Late, "c": transport.Answering}
	assert.Equal(t, []string{"a", "b"}, r.observe(time.Second, contacts))
}

// joinBehindRelay starts a member that others reach only through the relay. Its own connections go straight out.
func joinBehindRelay(t *testing.T, network NetworkConfig, kinds ...Kind) (*Member, *relay) {
	network.Listen = freeAddress(t)
	way := startRelay(t, network.Listen)
	network.Advertise = way.address
	return join(t, network, kinds...), way
}

func TestMemberThatNobodyReachesGivesUpItsWorkAndReturns(t *testing.T) {
	t.Parallel()
	for _, size := range []int{2, 3} {
		t.Run(fmt.Sprint(size, " members"), func(t *testing.T) {
			t.Parallel()
			network := NetworkConfig{Consul: testenv.StartConsul(t).Address, TTL: briefTTL}
			senior, way := joinBehindRelay(t, network, counterKind())
			members := []*Member{senior}
			for len(members) < size {
				members = append(members, join(t, network, counterKind()))
			}
			address := converge(t, size, members...).Self
			countOn(t, members[1], address, "")

			way.frozen.Lock()
			eventually(t, func() bool {
				return !slices.ContainsFunc(members, func(m *Member) bool {
					return !slices.Equal(m.CutOff(), []string{address}) || len(m.View().Members) != size-1
				})
			})
			assert.False(t, senior.Ready())
			eventually(t, func() bool {
				results := members[1].AskAll(t.Context(), testKind, numberedCalls(100))
				return !slices.ContainsFunc(results, func(r Result) bool { return r.Err != nil })
			})
			way.frozen.Unlock()

			converge(t, size, members...)
			assert.Empty(t, senior.CutOff())
			assert.EqualValues(t, 1, countOn(t, members[1], address, ""))
		})
	}
}

// The peer's own pings keep arriving, because it waits for an answer too. No view changes within the endless TTL.
func TestAskEndsThoughTheUnreachablePeerIsHeard(t *testing.T) {
	t.Parallel()
	network := NetworkConfig{Consul: testenv.StartConsul(t).Address, patience: briefTTL}
	asker := join(t, network, kindOf(echo))
	hidden, way := joinBehindRelay(t, network, kindOf(echo))
	converge(t, 2, asker, hidden)
	eventually(t, func() bool { return <-askInBackground(t.Context(), asker, ownedBy(hidden)) == nil })

	way.frozen.Lock()
	defer way.frozen.Unlock()
	back := askInBackground(t.Context(), hidden, ownedBy(asker))
	require.ErrorIs(t, <-askInBackground(t.Context(), asker, ownedBy(hidden)), ErrUnavailable)
	require.ErrorIs(t, <-back, ErrUnavailable)
	eventually(t, func() bool { return asker.transport.Probe(way.address) == transport.Silent })
}
