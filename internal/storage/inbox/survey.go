package inbox

import (
	"context"
	"fmt"
	"math"

	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/internal/graph/rollup"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

// Never is the cause of no work.
const Never Cause = math.MaxInt64

// surveyPage holds all that is pending in ordinary times. Beyond it, a survey sees only the oldest work of each lane.
const surveyPage = 128

// Survey is what the inboxes hold.
type Survey struct {
	Lanes map[layout.Lane]*LaneState
	// Format1 is set if there are pending keys that name no lane.
	Format1 bool
}

// LaneState is what they hold for one lane.
type LaneState struct {
	Ledger *messages.LaneLedger
	// Inboxes has a bit for each that has work, and Oldest gives the cause of the first there.
	Inboxes uint32
	Oldest  [layout.Inboxes]Cause
	// Newest is the latest cause that was seen, and Seen the work that was.
	Newest Cause
	Seen   []sinks.Entry
	// Cut is set if there may be more.
	Cut bool
}

// Pending is the oldest cause of the lane's pending work.
func (s *LaneState) Pending() Cause {
	oldest := Never
	for inbox, cause := range s.Oldest {
		if s.Inboxes&(1<<inbox) != 0 {
			oldest = min(oldest, cause)
		}
	}
	return oldest
}

// Unfinished is the oldest cause of all that the lane has yet to do, but for what it has set aside.
func (s *LaneState) Unfinished() Cause {
	if s.Ledger.OldestCause == 0 {
		return s.Pending()
	}
	return min(s.Pending(), s.Ledger.OldestCause)
}

// Idle reports whether a round would have nothing to do.
func (s *LaneState) Idle() bool {
	l := s.Ledger
	return s.Unfinished() == Never && l.OpenRound == 0 && l.Failure == "" && l.Aside == nil
}

// Take reads all the inboxes at once. Work that moves from one to another meanwhile can be missed.
func Take(ctx context.Context, store sinks.Store) (*Survey, error) {
	var found [layout.Inboxes][]sinks.Entry
	var scans errgroup.Group
	for inbox := range found {
		scans.Go(func() (err error) {
			found[inbox], err = skim(ctx, store, inbox)
			return err
		})
	}
	if err := scans.Wait(); err != nil {
		return nil, fmt.Errorf("survey the inboxes: %w", err)
	}
	s := &Survey{Lanes: map[layout.Lane]*LaneState{}}
	for inbox, entries := range found {
		for _, entry := range entries {
			if err := s.add(inbox, entry); err != nil {
				return nil, fmt.Errorf("survey the inboxes: %w", err)
			}
		}
		for _, lane := range s.Lanes {
			lane.Cut = lane.Cut || len(entries) >= surveyPage && lane.Inboxes&(1<<inbox) != 0
		}
	}
	return s, nil
}

// skim skips the rest of a lane's work wherever a page ends within it.
func skim(ctx context.Context, store sinks.Store, inbox int) (entries []sinks.Entry, err error) {
	for keys := layout.AllLanes(); keys.From != nil; {
		page, err := store.Scan(ctx, layout.Segments, layout.ID(inbox), keys, surveyPage)
		if err != nil {
			return nil, err
		}
		entries = append(entries, page.Entries...)
		keys.From = page.Next
		if page.Next == nil || len(page.Entries) == 0 {
			continue
		}
		switch last := layout.ReadLaneKey(entries[len(entries)-1].Key); {
		case last.Format1:
			keys.From = layout.Lane(0).Ledger().Key
		case !last.Ledger:
			keys.From = last.Lane.Pending().To
		}
	}
	return entries, nil
}

func (s *Survey) add(inbox int, entry sinks.Entry) error {
	key := layout.ReadLaneKey(entry.Key)
	if key.Format1 {
		s.Format1 = true
		return nil
	}
	lane := s.Lanes[key.Lane]
	if lane == nil {
		lane = &LaneState{Ledger: &messages.LaneLedger{}}
		s.Lanes[key.Lane] = lane
	}
	if key.Ledger {
		return lane.Ledger.UnmarshalVT(entry.Value)
	}
	if lane.Inboxes&(1<<inbox) == 0 {
		lane.Inboxes |= 1 << inbox
		lane.Oldest[inbox] = key.Cause
	}
	lane.Newest = max(lane.Newest, key.Cause)
	lane.Seen = append(lane.Seen, entry)
	return nil
}

// Oldest is the oldest cause of any work that is not in the map.
func (s *Survey) Oldest() Cause {
	if s.Format1 {
		return 0
	}
	oldest := Never
	for _, lane := range s.Lanes {
		oldest = min(oldest, lane.Unfinished())
		if aside := lane.Ledger.Aside; aside != nil {
			oldest = min(oldest, aside.OldestCause)
		}
	}
	return oldest
}

// OutOfDate returns the windows that a lane has any work for.
func (s *Survey) OutOfDate(ctx context.Context, store sinks.Store, lane layout.Lane) (rollup.Runs, error) {
	state := s.Lanes[lane]
	if state == nil {
		return nil, nil
	}
	windows := rollup.DecodeRuns(state.Ledger.Waiting).Union(rollup.DecodeRuns(state.Ledger.Aside.GetWindows()))
	for number := range layout.Inboxes {
		if state.Inboxes&(1<<number) == 0 {
			continue
		}
		for entry, err := range sinks.All(ctx, store, layout.Segments, layout.ID(number), lane.Pending()) {
			if err != nil {
				return nil, err
			}
			item, err := ReadItem(number, entry)
			if err != nil {
				return nil, err
			}
			windows = windows.Union(item.Lacking())
		}
	}
	return windows, nil
}
