package demo

import (
	"context"
	"time"

	"github.com/svcmap/svcmap/actors/watch"
	"github.com/svcmap/svcmap/internal/server"
)

// watches learn in one window, and get their evaluations from the demo, so that they can live through the incident.
func watches() server.WatchConfig { return server.WatchConfig{Learn: window, Driven: true} }

// relive applies the rules at the end of each window from just before the deploy, and then to the present.
func (d *demo) relive(ctx context.Context, now time.Time) error {
	env := d.server.Pipeline().Env
	for at := d.plot.Deploy.Add(-window - time.Second); at.Before(now); at = at.Add(window) {
		if err := watch.Evaluate(ctx, env, at); err != nil {
			return err
		}
	}
	return watch.Evaluate(ctx, env, now)
}
