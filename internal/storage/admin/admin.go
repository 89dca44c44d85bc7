// Package admin is what an operator sees of the store, and does to it.
package admin

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/storage/admin/backup"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/internal/storage/retention"
	"github.com/svcmap/svcmap/sinks/engines"
)

const sweepEvery, measureEvery = 30 * time.Second, 5 * time.Minute

// Config describes a member's store.
type Config struct {
	Store *engines.Store
	Blobs blobs.Store
	// BlobsInData says that the blobs lie in the folder of the embedded store, and so go where it goes.
	BlobsInData bool
	// Capacity is the most bytes that an engine may take. Zero leaves that to its disk.
	Capacity int64
	// History is asked only once the member serves.
	History func() *retention.Settings
	Metrics *prometheus.Registry
	Logger  *slog.Logger
	Now     func() time.Time
}

// Admin is one member's side of looking after the store.
type Admin struct {
	config    Config
	files     *backup.Blobs
	following *followingBlobs // nil unless BlobsInData

	measuring sync.Mutex
	latest    atomic.Pointer[measurement]
}

// New starts nothing.
func New(config Config) *Admin {
	a := &Admin{config: config, files: &backup.Blobs{Store: config.Blobs, Shared: config.Store}}
	if config.BlobsInData {
		a.following = &followingBlobs{folder: config.Blobs, inStore: blobs.InStore{Store: config.Store}, outgrown: config.Store.Router.Outgrown}
		a.files.Store = a.following
	}
	config.Metrics.MustRegister(newCollector(a))
	return a
}

// Blobs is what the member must use in place of Config.Blobs.
func (a *Admin) Blobs() blobs.Store { return a.files }

// Run follows the mapping, drives migrations and measures the store, until the context ends.
func (a *Admin) Run(ctx context.Context) error {
	var loops sync.WaitGroup
	loops.Go(func() { a.config.Store.Router.Tend(ctx, a.config.Logger, a.leave) })
	loops.Go(func() { a.watchRoom(ctx) })
	loops.Go(func() { a.repeat(ctx, sweepEvery, "deleting blobs that a backup held", a.files.Sweep) })
	loops.Go(func() {
		a.repeat(ctx, sweepEvery, "measuring the store", func(ctx context.Context) error {
			_, err := a.measured(ctx, measureEvery)
			return err
		})
	})
	loops.Wait()
	return nil
}

func (a *Admin) leave(ctx context.Context) error {
	if a.following == nil {
		return nil
	}
	return a.following.moveAll(ctx)
}

func (a *Admin) repeat(ctx context.Context, every time.Duration, what string, do func(context.Context) error) {
	for pause.For(ctx, every) {
		if err := do(ctx); err != nil && ctx.Err() == nil {
			a.config.Logger.Warn(what+" failed; trying again later", "error", err)
		}
	}
}

// DiskFullAt is when the first disk will fill, or zero if that is not known or not in sight.
func (a *Admin) DiskFullAt(ctx context.Context) (time.Time, error) {
	if a.Room() != nil {
		return a.config.Now(), nil
	}
	m, err := a.measured(ctx, measureEvery)
	if err != nil {
		return time.Time{}, err
	}
	return m.DiskFullAt, nil
}
