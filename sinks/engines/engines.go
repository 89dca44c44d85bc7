// Package engines opens the durable store that a configuration names.
package engines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/internal/rules"
	"github.com/svcmap/svcmap/sinks/metered"
	"github.com/svcmap/svcmap/sinks/pebblestore"
	"github.com/svcmap/svcmap/sinks/postgres"
	"github.com/svcmap/svcmap/sinks/routed"
	"github.com/svcmap/svcmap/sinks/spread"
)

// Config chooses the engine: PostgreSQL if there are URLs, and otherwise Pebble in DataDir.
type Config struct {
	DataDir string
	// URLs name the databases that the ids are spread over. Their number and order are fixed at first use.
	URLs []string
	// CacheBytes bounds Pebble's memory. Zero is its default.
	CacheBytes int64
	// Secret, if all members have one, seals the passwords of migrations. So do the passwords of URLs.
	Secret string
	// KeyFile is where a member that is alone may keep a secret of its own for that. One in DataDir is not used.
	KeyFile string
	// Metrics and Logger may be nil.
	Metrics prometheus.Registerer
	Logger  *slog.Logger
}

// Open opens the store, and creates it if it is new. If it has been migrated, Open follows it.
func Open(ctx context.Context, config Config) (*Store, error) {
	first, err := openEngine(ctx, config)
	if err != nil {
		return nil, err
	}
	router, err := routed.Open(ctx, first, dialer{keysOf(config)}, cmp.Or(config.Logger, slog.Default()))
	if err != nil {
		return nil, err
	}
	store := Over(router)
	if config.Metrics != nil {
		if store.Store, err = metered.New(store.Store, config.Metrics); err != nil {
			return nil, errors.Join(err, router.Close())
		}
	}
	return store, nil
}

// OpenToRestore is routed.OpenToRestore for the engine that a configuration names.
func OpenToRestore(ctx context.Context, config Config, backup string, check func() error) (*Store, error) {
	engine, err := openEngine(ctx, config)
	if err != nil {
		return nil, err
	}
	router, err := routed.OpenToRestore(ctx, engine, backup, check)
	if err != nil {
		return nil, err
	}
	return Over(router), nil
}

func openEngine(ctx context.Context, config Config) (routed.Engine, error) {
	parts, err := openParts(ctx, config)
	var whole *spread.Store
	if err == nil {
		whole, err = combine(ctx, parts)
	}
	if err != nil {
		return routed.Engine{}, errors.Join(err, rules.CloseAll(parts))
	}
	labels := make([]string, len(parts))
	for i, part := range parts {
		labels[i] = fmt.Sprint(part)
	}
	return routed.Engine{Engine: whole, Name: whole.Name(), Label: strings.Join(labels, " + ")}, nil
}

// openParts returns what it has opened even with an error.
func openParts(ctx context.Context, config Config) (parts []sinks.Engine, err error) {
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
	return []sinks.Engine{part}, nil
}

func combine(ctx context.Context, parts []sinks.Engine) (*spread.Store, error) {
	for _, part := range parts {
		if err := checkFormat(ctx, part); err != nil {
			return nil, err
		}
	}
	// A lone database is stamped too, so that adding a second is noticed.
	return spread.Open(ctx, parts...)
}
