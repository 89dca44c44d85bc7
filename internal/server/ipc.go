package server

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/svcmap/svcmap/internal/feeds/metrics"
	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

// IPCConfig says where the server fetches metrics, and what they mean.
type IPCConfig struct {
	// Mappings is nil for the built-in table.
	Mappings         *mapping.Table
	Targets, Streams []metrics.Remote
	Interval         time.Duration
}

func (c IPCConfig) validate() error {
	if c.Interval != 0 && (c.Interval < metrics.ShortestInterval || c.Interval > metrics.LongestInterval) {
		return fmt.Errorf("--scrape-interval must be from %s to %s", metrics.ShortestInterval, metrics.LongestInterval)
	}
	return nil
}

// fetchMetrics sets up the receiver of metrics, and starts to scrape and to follow streams.
func (s *Server) fetchMetrics(context.Context) (stop, error) {
	config := s.config.IPC
	s.samples = metrics.New(s.pipeline.Env, s.pipeline.Source)
	return s.background("metrics", func(ctx context.Context) error {
		var group sync.WaitGroup
		for _, target := range config.Targets {
			group.Go(func() { s.samples.Scrape(ctx, target, cmp.Or(config.Interval, metrics.DefaultInterval)) })
		}
		for _, stream := range config.Streams {
			group.Go(func() { s.samples.Follow(ctx, stream) })
		}
		group.Wait()
		return nil
	}), nil
}
