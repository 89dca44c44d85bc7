package demo

import (
	"context"
	"time"

	"github.com/svcmap/svcmap/actors/watch"
	"github.com/svcmap/svcmap/internal/server"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/storage/markers"
)

// watches learn in one window, and get their evaluations from the demo, so that they can live through the incident.
func watches() server.WatchConfig { return server.WatchConfig{Learn: window, Driven: true} }

// relive marks the deploys, and applies the rules at the end of each window from just before the incident.
func (d *demo) relive(ctx context.Context, incident, now time.Time) error {
	env := d.server.Pipeline().Env
	for _, marker := range []servicemap.Marker{
		{Time: incident.Add(-2 * time.Hour), Service: "catalog", Text: "Deployed v5.2.1"},
		{Time: incident, Service: "checkout", Text: "Deployed v2.14.0: suggestions in the basket"},
	} {
		if err := markers.Add(ctx, env.Store, marker, now); err != nil {
			return err
		}
	}
	for at := incident.Add(-window - time.Second); at.Before(now); at = at.Add(window) {
		if err := watch.Evaluate(ctx, env, at); err != nil {
			return err
		}
	}
	return nil
}
