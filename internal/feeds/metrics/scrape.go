package metrics

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/feeds/otlp"
	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/layers/ipc"
	"github.com/svcmap/svcmap/internal/layers/ipc/decode"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

// The time between two scrapes of a target. The longest leaves room for a failure within counters.Lookback.
const (
	DefaultInterval  = 15 * time.Second
	ShortestInterval = 200 * time.Millisecond
	LongestInterval  = 5 * time.Minute
)

// Scrape reads the target whenever this member is the one to, until the context ends.
//
// Each target has its own fixed instants. They spread the load, and if two members scrape during a hand-over, they give
// their samples the same time.
func (r *Receiver) Scrape(ctx context.Context, target Remote, interval time.Duration) {
	if target.labels.Get("instance") == "" {
		target.labels = append(slices.Clip(target.labels), mapping.Label{Name: "instance", Value: target.identity})
	}
	offset := time.Duration(xxh3.HashString(target.identity) % uint64(interval))
	failures := complaints{logger: r.env.Logger.With("target", target.shown)}
	for {
		now := r.env.Now()
		due := now.Add(-offset).Truncate(interval).Add(offset + interval)
		if !pause.For(ctx, due.Sub(now)) {
			return
		}
		if r.owns(target) {
			failures.note(ctx, "a scrape failed", r.scrape(ctx, target, due, interval))
		}
	}
}

func (r *Receiver) scrape(ctx context.Context, target Remote, due time.Time, interval time.Duration) error {
	if err := r.source.AwaitCredit(ctx); err != nil {
		return err
	}
	collector := r.collect(target.shown)
	collector.Now = due.UnixNano()
	if err := r.fetch(ctx, target, due.Add(interval).Sub(r.env.Now()), collector); err != nil {
		return err
	}
	// Only a sound scrape shows which series the target lacks.
	_, unsound := invalid(collector.Records())
	if unsound == nil && collector.Records().Read > 0 {
		collector.Scraped(ipc.TargetOf(target.labels), collector.Now)
	}
	if _, err := r.commit(ctx, collector, "scrape", source.Claims{}); err != nil {
		return err
	}
	return unsound
}

func (r *Receiver) fetch(ctx context.Context, target Remote, limit time.Duration, into *ipc.Collector) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// The place is taken only for the body, so that targets which do not answer hold up no others.
	response, err := target.get(ctx, http.Header{"Accept": {"text/plain;version=0.0.4,application/openmetrics-text;q=0.5"}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := r.scrapes.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.scrapes.Release(1)
	buffer, giveBack := otlp.BorrowBuffer()
	defer giveBack()
	if err := readLimited(response.Body, buffer); err != nil {
		return err
	}
	decode.Exposition(buffer.Bytes(), target.labels, into)
	return nil
}
