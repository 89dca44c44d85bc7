// Package engines opens the durable store that a configuration names.
package engines

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/chunked"
	"github.com/svcmap/svcmap/sinks/metered"
	"github.com/svcmap/svcmap/sinks/pebblestore"
	"github.com/svcmap/svcmap/sinks/postgres"
	"github.com/svcmap/svcmap/sinks/spread"
)

// Config chooses the engine: PostgreSQL if there are URLs, and otherwise Pebble in DataDir.
type Config struct {
	DataDir string
	// URLs name the databases that the ids are spread over. Their number and order are fixed at first use.
	URLs []string
	// CacheBytes bounds Pebble's memory. Zero is its default.
	CacheBytes int64
	// Metrics and Logger may be nil.
	Metrics prometheus.Registerer
	Logger  *slog.Logger
}

// Open opens the store, and creates it if it is new.
func Open(ctx context.Context, config Config) (sinks.Store, error) {
	parts, err := openParts(ctx, config)
	var store sinks.Store
	if err == nil {
		store, err = combine(ctx, parts, config.Metrics)
	}
	if err != nil {
		for _, part := range parts {
			err = errors.Join(err, part.Close())
		}
		return nil, err
	}
	return store, nil
}

// openParts returns what it has opened even with an error.
func openParts(ctx context.Context, config Config) (parts []sinks.Store, err error) {
	for i, url := range config.URLs {
		part, err := postgres.Open(ctx, url)
		if err != nil {
			return parts, fmt.Errorf("open database %d of %d: %w", i+1, len(config.URLs), err)
		}
		parts = append(parts, part)
	}
	if len(parts) > 0 {
		return parts, nil
	}
	if config.DataDir == "" {
		return nil, errors.New("the store needs a data folder or a PostgreSQL URL")
	}
	part, err := pebblestore.Open(config.DataDir, pebblestore.Options{CacheBytes: config.CacheBytes, Logger: config.Logger})
	if err != nil {
		return nil, err
	}
	return []sinks.Store{part}, nil
}

func combine(ctx context.Context, parts []sinks.Store, metrics prometheus.Registerer) (sinks.Store, error) {
	for _, part := range parts {
		if err := checkFormat(ctx, part); err != nil {
			return nil, err
		}
	}
	// A lone database is stamped too, so that adding a second is noticed.
	whole, err := spread.Open(ctx, parts...)
	if err != nil {
		return nil, err
	}
	if metrics == nil {
		return chunked.New(whole), nil
	}
	return metered.New(chunked.New(whole), metrics)
}
