package watch

import (
	"context"
	"errors"
	"time"

	"github.com/svcmap/svcmap/internal/alerts/watch"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/storage/catalog"
)

// look fails if any part of the map cannot be had, since what is missing would pass for a change.
func (w *watcher) look(ctx context.Context, now time.Time) (sight watch.Sight, err error) {
	open := topology.WindowAt(now.Unix())
	judged := w.config.ToJudge(now)
	over := func(from, to topology.Window) query.Scope {
		return query.Scope{Span: topology.Span{From: from, To: to}, At: now, View: topology.Resolved}
	}
	sight.Now = now
	if sight.Recent, err = w.engine.Graph(ctx, over(open-1, open+1)); err != nil {
		return sight, err
	}
	if uint32(judged) > w.state.Head.Judged {
		if sight.Judged, err = w.engine.Graph(ctx, over(judged, judged+1)); err != nil {
			return sight, err
		}
	}
	if sight.DiskFull, err = w.config.DiskFullAt(ctx); err != nil {
		w.env.Logger.Warn("the disk is not watched", "error", err)
	}
	missing, err := w.config.Missing(ctx)
	if err != nil {
		return sight, err
	}
	for _, member := range missing {
		sight.Missing = append(sight.Missing, watch.LostMember(member))
	}
	// What began while the watches were not running is still news.
	past := over(topology.WindowAt(now.Add(-watch.Memory).Unix()), w.config.ToJudge(time.UnixMilli(w.state.NewsSince())))
	sight.SeenBefore = func(source, target string) (bool, error) { return w.seenIn(ctx, past, source, target) }
	sight.Feeds, err = w.feeds(ctx, topology.Span{From: judged, To: open + 1})
	return sight, err
}

func (w *watcher) seenIn(ctx context.Context, scope query.Scope, source, target string) (bool, error) {
	if scope.Span.From >= scope.Span.To {
		return false, nil
	}
	history, err := w.engine.History(ctx, scope, source, target)
	switch unknown := (*query.UnknownError)(nil); {
	case errors.As(err, &unknown):
		return false, nil
	case err != nil:
		return false, err
	case history.Partial != nil:
		return false, errors.New(history.Partial.Reasons[0])
	}
	return history.Edge != nil, nil
}

// feeds says what reported in the first window of the span, and in the rest. Each call layer counts as one feed.
func (w *watcher) feeds(ctx context.Context, span topology.Span) (map[string]watch.Heard, error) {
	feeds := map[string]watch.Heard{}
	hear := func(name string, at topology.Window, lost bool) {
		heard := feeds[name]
		if at == span.From {
			heard.InJudged = true
			heard.Lost = lost
		} else if span.Contains(at) {
			heard.Since = true
		}
		feeds[name] = heard
	}
	coverage, err := catalog.Coverage(ctx, w.env.Store, span)
	for at, reports := range coverage {
		for name, report := range reports {
			hear(name, at, report.Lost > 0)
		}
	}
	for _, layer := range calls.CallLayers() {
		counters, failure := catalog.Counters(ctx, w.env.Store, layer, span)
		for at := range counters {
			hear("layer:"+layer.String(), at, false)
		}
		err = errors.Join(err, failure)
	}
	return feeds, err
}
