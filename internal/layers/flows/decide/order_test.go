package decide_test

import (
	"cmp"
	"errors"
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

type links map[place]map[topology.Link]topology.Ends

func decoded(t require.TestingT, parts ...[]byte) *messages.Sums {
	stored, err := aggregate.Merge(0, parts)
	require.NoError(t, err)
	sums, err := aggregate.DecodeSums(stored)
	require.NoError(t, err)
	return sums
}

func totalsOf(traffic []item) map[place][][]byte {
	totals := map[place][][]byte{}
	for _, one := range traffic {
		totals[one.at] = append(totals[one.at], one.sums)
	}
	return totals
}

func inOrder[V any](all map[place]V) []place {
	return slices.SortedFunc(maps.Keys(all), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.window, b.window), a.lane-b.lane)
	})
}

func linksOf(sums *messages.Sums, w topology.Window, decisions *aggregate.Decisions) map[topology.Link]topology.Ends {
	all := map[topology.Link]topology.Ends{}
	for _, flow := range aggregate.Apply(nil, sums, w, decisions) {
		flow.Ends.Add(all[flow.Link])
		all[flow.Link] = flow.Ends
	}
	return all
}

// plainly consults one shard about every whole window, until nothing changes.
func plainly(t require.TestingT, traffic []item, lookup decide.Lookup) links {
	local := decide.NewLocal(1, 1)
	local.Lookup = lookup
	totals := totalsOf(traffic)
	all := links{}
	for pass := 0; pass == 0 || len(local.Notices) > 0; pass++ {
		require.Less(t, pass, 20, "notices do not die out")
		local.Notices = nil
		for _, at := range inOrder(totals) {
			sums := decoded(t, totals[at]...)
			decisions := &aggregate.Decisions{}
			require.NoError(t, decide.Consult(local.Ask, 1, place{window: at.window}.message(), sums, nil, decisions))
			all[at] = linksOf(sums, at.window, decisions)
		}
	}
	return all
}

// window is as the actor: it consults only about the rows that have changed or that a notice names.
type window struct {
	merged, unconsulted [][]byte
	nodes               []uint64
	// decisions is nil until the window is loaded.
	decisions *aggregate.Decisions
	due       bool
}

type world struct {
	*rapid.T
	local   *decide.Local
	windows map[place]*window
}

var errLost = errors.New("the answer was lost")

// consult loses the answer to a step, if there are that many.
func (w *world) consult(at place, lostStep int) {
	win := w.windows[at]
	whole := decoded(w, win.merged...)
	changed := whole
	if win.decisions == nil {
		win.decisions = &aggregate.Decisions{}
	} else {
		changed = win.changed(w, whole)
	}
	ask := func(question decide.Question, evidence []*messages.Evidence) ([]*messages.Answers, error) {
		answers, err := w.local.Ask(question, evidence)
		require.NoError(w, err)
		lostStep--
		if lostStep == 0 {
			return nil, errLost
		}
		return answers, nil
	}
	*win = window{merged: win.merged, decisions: win.decisions}
	rowsOf := func([]uint64) *messages.Sums { return whole }
	if err := decide.Consult(ask, shards, at.message(), changed, rowsOf, win.decisions); err != nil {
		require.ErrorIs(w, err, errLost)
		*win = window{merged: win.merged, due: true}
	}
	for _, notice := range w.local.Notices {
		told := w.windows[place{topology.Window(notice.At.Window), int(notice.At.Shard)}]
		if told == nil {
			continue
		}
		told.due = true
		told.nodes = append(told.nodes, notice.Nodes...)
		if len(notice.Nodes) == 0 {
			told.decisions = nil
		}
	}
	w.local.Notices = nil
}

func (win *window) changed(t require.TestingT, whole *messages.Sums) *messages.Sums {
	more := decoded(t, win.unconsulted...)
	pairs := map[[2]string]bool{}
	for i, caller := range more.Callers {
		pairs[[2]string{more.Endpoints[caller], more.Endpoints[more.Callees[i]]}] = true
	}
	noticed := func(endpoint uint32) bool {
		return slices.Contains(win.nodes, topology.NodeHash(topology.Endpoint(whole.Endpoints[endpoint])))
	}
	changed := aggregate.SelectRows(whole, func(caller, callee uint32) bool {
		return noticed(caller) || noticed(callee) || pairs[[2]string{whole.Endpoints[caller], whole.Endpoints[callee]}]
	})
	changed.Holdings = more.Holdings
	if len(more.Namings) > 0 {
		changed.Names = whole.Names
		changed.Namings = whole.Namings
	}
	return changed
}

func (w *world) due() []place {
	return slices.DeleteFunc(inOrder(w.windows), func(at place) bool { return !w.windows[at].due })
}

// run feeds the traffic, with consultations, lost answers and dropped windows at any point.
func (w *world) run(traffic []item) {
	for _, one := range traffic {
		if w.windows[one.at] == nil {
			w.windows[one.at] = &window{}
		}
		win := w.windows[one.at]
		win.merged = append(win.merged, one.sums)
		win.unconsulted = append(win.unconsulted, one.sums)
		win.due = true
		if rapid.IntRange(0, 5).Draw(w.T, "drop") == 5 {
			win.decisions = nil
		}
		for range rapid.IntRange(0, 3).Draw(w.T, "consultations") {
			if due := w.due(); len(due) > 0 {
				w.consult(pick(w.T, "due", due...), rapid.IntRange(0, 20).Draw(w.T, "lost step"))
			}
		}
	}
	for left := 20 * len(w.windows); len(w.due()) > 0; left-- {
		require.Positive(w, left, "notices do not die out")
		w.consult(pick(w.T, "due", w.due()...), 0)
	}
}

func (w *world) links() links {
	all := links{}
	for at, win := range w.windows {
		all[at] = linksOf(decoded(w, win.merged...), at.window, win.decisions)
	}
	return all
}

func TestDecisionsDoNotDependOnOrderBatchesShardsOrLostAnswers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		traffic := anyTraffic(t)
		w := &world{T: t, local: decide.NewLocal(shards, lanes), windows: map[place]*window{}}
		w.local.Lookup = pick[decide.Lookup](t, "inventory", nil, inventory)
		restore := decide.SetCrowded(pick(t, "crowded", 0, 4, 1000))
		defer restore()
		w.run(rapid.Permutation(traffic).Draw(t, "order"))
		restore()
		got := w.links()
		want := plainly(t, traffic, w.local.Lookup)
		for _, at := range inOrder(want) {
			require.Equal(t, want[at], got[at], "at %v", at)
		}
	})
}
