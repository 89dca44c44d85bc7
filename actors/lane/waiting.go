package lane

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// waiting holds a lane's windows that are out of date, each with the sum of its notices.
type waiting struct {
	lane    layout.Lane
	notices map[topology.Window]*messages.Notice
	// stored holds the windows that have a key, and unsaved those whose key is out of date.
	stored, unsaved map[topology.Window]bool
}

func newWaiting(lane layout.Lane) *waiting {
	return &waiting{
		lane: lane, notices: map[topology.Window]*messages.Notice{},
		stored: map[topology.Window]bool{}, unsaved: map[topology.Window]bool{},
	}
}

func (w *waiting) read(ctx context.Context, store sinks.Store) error {
	home := w.lane.Waiting()
	return home.Scan(ctx, store, sinks.Prefix(home.Key), func(entry sinks.Entry) error {
		notice := &messages.Notice{}
		err := proto.Unmarshal(entry.Value, notice)
		window := topology.Window(notice.GetAt().GetWindow())
		w.notices[window] = notice
		w.stored[window] = true
		return err
	})
}

// notice adds one from another actor, for whom an empty one means the whole window.
func (w *waiting) notice(cause inbox.Cause, more *messages.Notice) {
	more.Whole = more.Whole || len(more.Nodes)+len(more.Junctions) == 0
	w.add(cause, more)
}

func (w *waiting) add(cause inbox.Cause, more *messages.Notice) {
	window := topology.Window(more.At.Window)
	before := w.notices[window]
	// A new one, because the old may have been sent.
	after := &messages.Notice{
		At: more.At, Whole: before.GetWhole() || more.Whole, Cause: min(cmp.Or(before.GetCause(), cause), cause),
		Nodes: union(before.GetNodes(), more.Nodes), Junctions: union(before.GetJunctions(), more.Junctions),
	}
	if !proto.Equal(before, after) {
		w.notices[window] = after
		w.unsaved[window] = true
	}
}

func union[T cmp.Ordered](a, b []T) []T {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

func (w *waiting) done(notices []*messages.Notice) {
	for _, notice := range notices {
		delete(w.notices, topology.Window(notice.At.Window))
		w.unsaved[topology.Window(notice.At.Window)] = true
	}
}

// addChanges makes a batch bring the stored keys up to date.
func (w *waiting) addChanges(batch *sinks.Batch) error {
	for window := range w.unsaved {
		key := w.lane.WaitingWindow(window).Key
		if notice := w.notices[window]; notice != nil {
			value, err := proto.Marshal(notice)
			if err != nil {
				return err
			}
			batch.Puts = append(batch.Puts, sinks.Entry{Key: key, Value: value})
			w.stored[window] = true
		} else if w.stored[window] {
			batch.Deletes = append(batch.Deletes, sinks.Only(key))
			delete(w.stored, window)
		}
	}
	clear(w.unsaved)
	return nil
}

// summary returns the windows and their oldest cause, which is zero if there are none.
func (w *waiting) summary() (windows rollup.Runs, oldest inbox.Cause) {
	for _, window := range slices.Sorted(maps.Keys(w.notices)) {
		if last := len(windows) - 1; last >= 0 && windows[last].To == window {
			windows[last].To++
		} else {
			windows = append(windows, topology.Range{From: window, To: window + 1})
		}
		cause := w.notices[window].Cause
		oldest = min(cmp.Or(oldest, cause), cause)
	}
	return windows, oldest
}

// pick takes the two latest of the wanted windows, so that a backfill does not hold up live traffic, and those that
// have waited longest. It returns them by period, the latest first, and reports whether it left any.
func (w *waiting) pick(most int, wanted func(topology.Window) bool) (periods [][]*messages.Notice, more bool) {
	const latest = 2
	var due []*messages.Notice
	for window, notice := range w.notices {
		if wanted(window) {
			due = append(due, notice)
		}
	}
	byWindow := func(a, b *messages.Notice) int { return cmp.Compare(a.At.Window, b.At.Window) }
	slices.SortFunc(due, byWindow)
	if more = len(due) > most; more {
		older := due[:len(due)-latest]
		slices.SortStableFunc(older, func(a, b *messages.Notice) int { return cmp.Compare(a.Cause, b.Cause) })
		due = slices.Delete(due, most-latest, len(older))
		slices.SortFunc(due, byWindow)
	}
	samePeriod := func(a, b *messages.Notice) bool { return periodOf(a) == periodOf(b) }
	periods = slices.Collect(topology.Runs(due, samePeriod))
	slices.Reverse(periods)
	return periods, more
}

func periodOf(notice *messages.Notice) topology.Period {
	return topology.Window(notice.At.Window).Period()
}
