package watch

import (
	"context"
	"errors"
	"time"

	"github.com/svcmap/svcmap/internal/alerts/watch"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/catalog"
)

// look fails if any part of the map cannot be had, since what is missing would pass for a change.
func (w *watcher) look(ctx context.Context, now time.Time) (sight watch.Sight, err error) {
	open := topology.WindowAt(now.Unix())
	judged := w.config.ToJudge(now)
	sight.Now = now
	if sight.Recent, err = w.recent(ctx, topology.Range{From: open - 1, To: open + 1}, now); err != nil {
		return sight, err
	}
	if uint32(judged) > w.state.Head.Judged {
		window := topology.Range{From: judged, To: judged + 1}
		if sight.Judged, err = w.config.Map.Resolved(ctx, window, now, false); err != nil {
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
	past := topology.Range{
		From: topology.WindowAt(now.Add(-watch.Memory).Unix()),
		To:   w.config.ToJudge(time.UnixMilli(w.state.NewsSince())),
	}
	sight.SeenBefore = func(source, target string) (bool, error) {
		if past.Empty() {
			return false, nil
		}
		return w.config.Map.HasEdge(ctx, past, source, target)
	}
	sight.Feeds, err = w.feeds(ctx, topology.Range{From: judged, To: open + 1})
	return sight, err
}

// recent reads latency only while a threshold needs it, since that takes several times the memory of the counts.
func (w *watcher) recent(ctx context.Context, span topology.Range, now time.Time) (*servicemap.Map, error) {
	timed := w.timed
	recent, err := w.config.Map.Resolved(ctx, span, now, timed)
	if err != nil {
		return nil, err
	}
	w.timed = watch.NeedsLatency(recent)
	if w.timed && !timed {
		return w.config.Map.Resolved(ctx, span, now, true)
	}
	return recent, nil
}

// feeds says what reported in the first window of the span, and in the rest. Each call layer counts as one feed.
func (w *watcher) feeds(ctx context.Context, span topology.Range) (map[string]watch.Heard, error) {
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
