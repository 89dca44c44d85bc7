package lane

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/storage/inbox"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

const (
	// bytesPerRound bounds the memory of a merge.
	bytesPerRound = 32 << 20
	// triesAlone is how often a segment fails by itself before it is set aside.
	triesAlone = 3
)

var errNoSegments = errors.New("the stage takes no segments")

// suspicion narrows a failing merge down to one segment.
type suspicion struct {
	// most, unless zero, is how many segments a merge may take. It halves with each failure and doubles with each success.
	most int
	// suspect is the pending key of the segment that last failed alone, so many times in a row.
	suspect  string
	failures int
}

// take returns the first segments that one merge is to have.
func (s *suspicion) take(segments []inbox.Item) []inbox.Item {
	var bytes uint64
	for i, segment := range segments {
		if bytes >= bytesPerRound || i == s.most && i > 0 {
			return segments[:i]
		}
		bytes += segment.Bytes
	}
	return segments
}

func (s *suspicion) succeeded() {
	s.most *= 2
	if s.most > itemsPerInbox {
		s.most = 0
	}
}

// failed reports whether the segments are one that is to be set aside.
func (s *suspicion) failed(segments []inbox.Item) (convicted bool) {
	s.most = max(len(segments)/2, 1)
	if len(segments) > 1 {
		return false
	}
	if key := string(segments[0].Key); key != s.suspect {
		s.suspect = key
		s.failures = 0
	}
	s.failures++
	return s.failures >= triesAlone
}

// mergePending merges the oldest segments. If that fails while the lane itself is sound, it tries fewer.
func (r *round) mergePending(ctx context.Context, pending []inbox.Item) error {
	for len(pending) > 0 {
		some := r.suspicion.take(pending)
		failure, err := r.merge(ctx, some)
		if err != nil {
			return err
		}
		if failure == nil {
			r.suspicion.succeeded()
			r.advanced.Behind = r.advanced.Behind || len(some) < len(pending)
			return nil
		}
		r.env.Logger.Warn("segments could not be merged", "lane", r.lane, "segments", len(some), "error", failure)
		switch convicted := r.suspicion.failed(some); {
		case convicted:
			if err := r.setAside(ctx, some[0], failure); err != nil {
				return err
			}
			pending = pending[1:]
		case len(some) == 1:
			return failure
		}
	}
	return nil
}

// merge adds segments once. With a failure, which may be their fault, it has undone that and begun a new epoch.
func (s *shell) merge(ctx context.Context, segments []inbox.Item) (failure, err error) {
	merger, ok := s.core.(Merger)
	if !ok {
		return nil, errNoSegments
	}
	defer s.env.Metrics.Phase("merge")()
	listed := &messages.RoundSegments{}
	for _, segment := range segments {
		listed.List = append(listed.List, segment.Segment())
	}
	if err := s.openMerge(ctx, listed); err != nil {
		return nil, err
	}
	cause := segments[0].Cause
	stale, failure := merger.Merge(ctx, byWindow(s.ledger.Turn(cause), listed))
	if ctx.Err() != nil || errors.Is(failure, cluster.ErrUnavailable) {
		return nil, errors.Join(failure, ctx.Err())
	}
	if failure != nil {
		s.env.Metrics.FailedRounds.Inc()
		return fmt.Errorf("merge: %w", failure), s.takeOver(ctx)
	}
	s.noteStale(cause, stale)
	s.ledger.OpenRound = 0
	if err := s.save(ctx); err != nil {
		return nil, err
	}
	return nil, inbox.Delete(ctx, s.env.Store, listed.List)
}

func (s *shell) openMerge(ctx context.Context, listed *messages.RoundSegments) error {
	encoded, err := proto.Marshal(listed)
	if err != nil {
		return err
	}
	s.ledger.OpenRound = s.ledger.Version + 1
	return s.save(ctx, sinks.Entry{Key: s.lane.RoundSegments().Key, Value: encoded})
}

func byWindow(turn *messages.Turn, listed *messages.RoundSegments) []*messages.Merge {
	merges := map[uint32]*messages.Merge{}
	for _, segment := range listed.List {
		reference := &messages.PendingSegment{Inbox: segment.Inbox, Key: segment.Key}
		for _, w := range segment.Windows {
			if merges[w] == nil {
				merges[w] = &messages.Merge{Turn: turn, Window: w}
			}
			merges[w].Segments = append(merges[w].Segments, reference)
		}
	}
	return slices.SortedFunc(maps.Values(merges), func(a, b *messages.Merge) int { return int(a.Window) - int(b.Window) })
}

// endMerge leaves the segments of the last merge either counted and gone, or pending and not counted.
func (s *shell) endMerge(ctx context.Context) error {
	listed := &messages.RoundSegments{}
	if err := s.lane.RoundSegments().Read(ctx, s.env.Store, listed); err != nil {
		return err
	}
	if s.ledger.OpenRound == 0 {
		return inbox.Delete(ctx, s.env.Store, listed.List)
	}
	if recoverer, ok := s.core.(Recoverer); ok {
		var windows []topology.Window
		for _, merge := range byWindow(nil, listed) {
			windows = append(windows, topology.Window(merge.Window))
		}
		cause := layout.ReadLaneKey(listed.List[0].Key).Cause
		stale, err := recoverer.Recover(ctx, s.ledger.Turn(cause), s.ledger.OpenRound, windows)
		if err != nil {
			return err
		}
		s.noteStale(cause, stale)
	}
	s.ledger.OpenRound = 0
	return s.saveWith(ctx, sinks.Batch{Deletes: []sinks.Range{sinks.Only(s.lane.RoundSegments().Key)}})
}

func (s *shell) noteStale(cause inbox.Cause, windows []topology.Window) {
	for _, w := range windows {
		s.waiting.add(cause, &messages.Notice{At: s.lane.At(w)})
	}
}
