package server

import (
	"context"
	"os"
	"path/filepath"

	"github.com/svcmap/svcmap/internal/storage/admin"
	"github.com/svcmap/svcmap/internal/storage/admin/backup"
	"github.com/svcmap/svcmap/internal/storage/retention"
	"github.com/svcmap/svcmap/sinks/engines"
)

// StoreConfig says how the store is looked after.
type StoreConfig struct {
	// Capacity is the most bytes that an engine may take, for the forecast of when it is full. Zero leaves that to its disk.
	Capacity int64
	// AbandonBlobs lets the place for blobs change though the files are not in the new one.
	AbandonBlobs bool
}

func (c Config) engine() engines.Config {
	config := engines.Config{
		DataDir: c.DataDir, URLs: c.Stores, CacheBytes: c.shares().storeCache, Secret: c.Tokens.Admin, Logger: c.Logger,
	}
	if folder, err := os.UserConfigDir(); err == nil && !c.clustered() {
		config.KeyFile = filepath.Join(folder, "svcmap", "migration.key")
	}
	return config
}

// Restore fills the empty store and blobs that the configuration names from a backup.
func (c Config) Restore(ctx context.Context, from *backup.Reader) error {
	files, err := c.namedBlobs()
	if err != nil {
		return err
	}
	return from.Restore(ctx, backup.Target{Store: c.withDefaults().engine(), Blobs: files, BlobsName: c.Blobs.URL})
}

func (s *Server) openStore(ctx context.Context) (_ stop, err error) {
	config := s.config.engine()
	config.Metrics = s.metrics
	if s.engines, err = engines.Open(ctx, config); err != nil {
		return nil, err
	}
	s.store = s.engines
	if s.config.WrapStore != nil {
		s.store = s.config.WrapStore(s.store)
	}
	return func(ctx context.Context) error {
		if s.stopAdmin != nil {
			_ = s.stopAdmin(ctx) // It only waits.
		}
		return s.store.Close()
	}, nil
}

// tendStore comes before the pipeline, and what it starts stops with the store: writes may be waiting for a switch of
// engines that only it can finish.
func (s *Server) tendStore(ctx context.Context) (stop, error) {
	s.admin = admin.New(admin.Config{
		Store: s.engines, Blobs: s.blobs, BlobsInData: len(s.config.Stores) == 0 && s.config.Blobs.URL == "",
		Capacity: s.config.Storage.Capacity, Metrics: s.metrics, Logger: s.config.Logger, Now: s.config.Now,
		History: func() *retention.Settings { return s.pipeline.Env.History },
	})
	s.blobs = s.admin.Blobs()
	s.store = s.admin.Gate(s.store)
	s.stopAdmin = s.background("store", s.admin.Run)
	return nothingToStop, s.admin.CheckPlace(ctx, s.config.blobsPlace(), s.config.Storage.AbandonBlobs)
}
