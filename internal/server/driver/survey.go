package driver

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/internal/storage/upgrade"
)

// surveys is what is kept from one to the next. They are taken one at a time.
type surveys struct {
	mutex sync.Mutex
	// whole is up to when the last one found the map whole, and changes its sum of the lanes' counts.
	whole   int64
	changes uint64
}

// survey looks at the inboxes, and tells the sources and the queries what it has found.
func (d *Driver) survey(ctx context.Context) (*inbox.Survey, error) {
	d.surveys.mutex.Lock()
	defer d.surveys.mutex.Unlock()
	began := time.Now()
	now := d.env.Now()
	survey, err := inbox.Take(ctx, d.env.Store)
	if err == nil && survey.Format1 {
		if err = upgrade.AdoptSegments(ctx, d.env.Store, 1); err == nil {
			survey, err = inbox.Take(ctx, d.env.Store)
		}
	}
	if err != nil {
		return nil, err
	}
	d.source.Repay(survey, began)
	d.env.Progress.Hear(func(next *actors.Report) { d.surveys.report(next, survey, now) })
	return survey, nil
}

func (s *surveys) report(next *actors.Report, survey *inbox.Survey, now time.Time) {
	// Work that moves between inboxes can hide from one survey, so two must agree.
	whole := min(now.UnixMilli(), survey.Oldest()-1)
	next.State = actors.State{AsOf: max(next.AsOf, min(whole, s.whole))}
	s.whole = whole
	var changes uint64
	for _, each := range slices.Sorted(maps.Keys(survey.Lanes)) {
		state := survey.Lanes[each]
		changes += state.Ledger.Changes
		for _, run := range rollup.DecodeRuns(state.Ledger.Waiting) {
			next.WaitingWindows += int(run.To - run.From)
		}
		if held := holdUp(each, state, now); len(held.Windows) > 0 {
			next.HeldUp = append(next.HeldUp, held)
		}
	}
	next.Changed = changes != s.changes
	s.changes = changes
}

func holdUp(each layout.Lane, state *inbox.LaneState, now time.Time) actors.HoldUp {
	ledger := state.Ledger
	held := actors.HoldUp{
		Lane: each, SetAside: int(ledger.Aside.GetSegments()),
		Windows: rollup.DecodeRuns(ledger.Failing).Union(rollup.DecodeRuns(ledger.Aside.GetWindows())),
		Why:     cmp.Or(ledger.Failure, ledger.FailingWhy, ledger.Aside.GetWhy()),
	}
	if ledger.Failure == "" {
		return held
	}
	held.Windows = held.Windows.Union(rollup.DecodeRuns(ledger.Waiting))
	for _, entry := range state.Seen {
		if item, err := inbox.ReadItem(0, entry); err == nil {
			held.Windows = held.Windows.Union(item.Lacking())
		}
	}
	// A survey sees only the oldest of a long backlog. The rest is most likely of the time since.
	if state.Cut {
		since := topology.Range{From: topology.WindowAt(state.Pending() / 1000), To: topology.WindowAt(now.Unix()) + 1}
		held.Windows = held.Windows.With(since)
	}
	return held
}
