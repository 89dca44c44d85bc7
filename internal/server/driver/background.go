package driver

import (
	"context"
	"errors"
	"time"

	"github.com/svcmap/svcmap/actors/decider"
	"github.com/svcmap/svcmap/actors/enricher"
	"github.com/svcmap/svcmap/actors/maintenance"
	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/storage/catalog"
)

const (
	reviewEvery   = 200 * time.Millisecond
	maintainEvery = time.Second
)

// startBackground starts the work that no record waits for. Each kind has a loop of its own, so none holds up another.
func (d *Driver) startBackground(ctx context.Context) {
	d.repeat(ctx, maintainEvery, "going on with the retention that was last read", d.env.History.Refresh)
	if d.onDemand {
		return
	}
	d.repeat(ctx, maintainEvery, "the metrics of history are not up to date", d.measureManifests)
	d.repeat(ctx, reviewEvery, "properties are not up to date; trying again", func(ctx context.Context) error {
		if !d.env.Member.Owns(enricher.Name, enricher.Identity) {
			return nil
		}
		return enricher.Review(ctx, d.env)
	})
	d.repeat(ctx, reviewEvery, "new names are not yet applied; trying again", func(ctx context.Context) error {
		return decider.Review(ctx, d.env, false)
	})
	for layer := range calls.Layer(calls.Layers) {
		const message = "history is not yet compacted, moved or expired; trying again later"
		d.repeat(ctx, maintainEvery, message, func(ctx context.Context) error {
			if !d.env.Member.Owns(maintenance.Name, layer.String()) {
				return nil
			}
			return d.tidy(ctx, layer)
		})
	}
}

func (d *Driver) repeat(ctx context.Context, every time.Duration, message string, work func(context.Context) error) {
	d.loops.Go(func() {
		trouble := complaint{env: d.env, message: message}
		for going := true; going; going = pause.For(ctx, every) {
			trouble.note(ctx, work(ctx))
		}
	})
}

// Tidy returns once all the maintenance that is due has been done.
func (d *Driver) Tidy(ctx context.Context) (failure error) {
	for layer := range calls.Layer(calls.Layers) {
		failure = errors.Join(failure, d.tidy(ctx, layer))
	}
	return failure
}

func (d *Driver) tidy(ctx context.Context, layer calls.Layer) error {
	for {
		if more, err := maintenance.Tidy(ctx, d.env, layer); !more {
			return err
		}
	}
}

func (d *Driver) measureManifests(ctx context.Context) error {
	manifests, err := catalog.Manifests(ctx, d.env.Store)
	if err != nil {
		return err
	}
	var uncompacted, cooling int
	for _, manifest := range manifests {
		uncompacted += manifest.Uncompacted()
		cooling += manifest.Cooling(d.env.History.Policy().ColdAfter, d.env.Now())
	}
	d.env.Metrics.Uncompacted.Set(float64(uncompacted))
	d.env.Metrics.Cooling.Set(float64(cooling))
	return nil
}
