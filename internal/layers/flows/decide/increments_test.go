package decide_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/aggregate"
	"github.com/svcmap/svcmap/internal/layers/flows/decide"
	"github.com/svcmap/svcmap/messages"
)

type sheetID struct {
	node  string
	strip int
}

// sheet has the links out with their counts, and those in with the counts of hops.
type sheet [2]map[topology.Link]topology.Ends

// deriver is as the actor of a window, with the sheets that it has stored.
type deriver struct {
	at     place
	merged [][]byte
	stored map[sheetID]sheet
	due    bool
	// totals is nil until the window is loaded.
	totals    *aggregate.Totals
	decisions *aggregate.Decisions
}

type derivers struct {
	*rapid.T
	local *decide.Local
	sizes aggregate.Sizes
	all   map[place]*deriver
}

func (all *derivers) merge(one item) {
	if all.all[one.at] == nil {
		all.all[one.at] = &deriver{at: one.at, stored: map[sheetID]sheet{}}
	}
	d := all.all[one.at]
	d.merged = append(d.merged, one.sums)
	d.due = true
	if d.totals != nil {
		require.NoError(all, d.totals.Add([][]byte{one.sums}))
	}
}

func (all *derivers) load(d *deriver) {
	if d.totals == nil {
		d.totals = aggregate.NewTotals(all.sizes)
		d.decisions = &aggregate.Decisions{}
		require.NoError(all, d.totals.Add(d.merged))
	}
}

// deriveTogether derives all that are due in one lane and period, as a lane does. Notices wait meanwhile.
func (all *derivers) deriveTogether(one place) {
	due := slices.DeleteFunc(all.due(), func(at place) bool {
		return at.lane != one.lane || at.window.Period() != one.window.Period()
	})
	pool := &decide.Pool{}
	for _, at := range due {
		all.load(all.all[at])
		for sums := range all.all[at].totals.Evidence() {
			pool.Add(at.message(), sums)
		}
	}
	pooled, err := pool.Consult(all.local.Ask, shards)
	require.NoError(all, err)
	for _, at := range due {
		all.deriveAfter(pooled, all.all[at])
	}
	all.passNotices()
}

func (all *derivers) derive(d *deriver) {
	all.deriveAfter(nil, d)
	all.passNotices()
}

func (all *derivers) deriveAfter(pooled *messages.Pooled, d *deriver) {
	all.load(d)
	d.due = false
	change, err := d.totals.Derive(nil, d.at.window, d.decisions, func(sums *messages.Sums, rowsOf aggregate.RowsOf) error {
		return decide.ConsultAfter(pooled, all.local.Ask, shards, d.at.message(), sums, rowsOf, d.decisions)
	})
	require.NoError(all, err)
	for node, strip := range change.Doubtful() {
		delete(d.stored, sheetID{node, strip})
	}
	for made := range change.Sheets() {
		d.stored[sheetID{made.Node.Node(), made.Strip}] = readSheet(made)
	}
}

func readSheet(made topology.Sheet) sheet {
	read := sheet{{}, {}}
	for side := range topology.Side(2) {
		for flow := range topology.Flows(made.Sides[side], side) {
			sum := read[side][flow.Link]
			if side == topology.Out || flow.Callee.Kind().Intermediary() {
				sum.Add(flow.Ends)
			}
			read[side][flow.Link] = sum
		}
	}
	return read
}

func (all *derivers) passNotices() {
	for _, notice := range all.local.Notices {
		told := all.all[place{topology.Window(notice.At.Window), int(notice.At.Shard)}]
		if told == nil {
			continue
		}
		told.due = true
		if told.totals != nil {
			told.totals.Reconsider(notice.Nodes, len(notice.Nodes) == 0)
		}
	}
	all.local.Notices = nil
}

func (all *derivers) due() []place {
	return slices.DeleteFunc(inOrder(all.all), func(at place) bool { return !all.all[at].due })
}

func TestSheetsThatWereKeptUpAreThoseOfAWholeDerivation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := &derivers{T: t, local: decide.NewLocal(shards, lanes), all: map[place]*deriver{}}
		all.sizes.RowsPerStrip = pick[uint32](t, "rows per strip", 1, 2, 1000)
		all.sizes.RowsAtOnce = pick(t, "rows at once", 1, 3, 1000)
		all.local.Lookup = pick[decide.Lookup](t, "inventory", nil, inventory)
		crowded := rapid.Bool().Draw(t, "two windows")
		traffic := anyTraffic(t)
		for i := range traffic {
			one := &traffic[i]
			if crowded {
				one.at.window = 721 + one.at.window%2
			}
			all.merge(*one)
			if rapid.IntRange(0, 15).Draw(t, "drop") == 15 {
				all.all[one.at].totals = nil
			}
			for range pick(t, "derivations", 0, 0, 0, 1, 3) {
				switch due := all.due(); {
				case len(due) == 0:
				case rapid.Bool().Draw(t, "together"):
					all.deriveTogether(pick(t, "due", due...))
				default:
					all.derive(all.all[pick(t, "due", due...)])
				}
			}
		}
		for left := 20 * len(all.all); len(all.due()) > 0; left-- {
			require.Positive(t, left, "notices do not die out")
			all.derive(all.all[all.due()[0]])
		}
		all.sizes.RowsAtOnce = 1000
		plain := plainly(t, traffic, all.local.Lookup)
		for _, at := range inOrder(all.all) {
			kept := all.all[at]
			whole := &deriver{at: at, merged: kept.merged, stored: map[sheetID]sheet{}}
			before := maps.Clone(kept.stored)
			all.derive(whole)
			require.Equal(t, whole.stored, before, "at %v", at)
			require.Equal(t, plain[at], linksOf(decoded(t, kept.merged...), at.window, whole.decisions), "at %v", at)
		}
	})
}
