package server

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/sinks/engines"
)

// StoreConfig says how the store is looked after.
type StoreConfig struct{}

type storeParts struct{}

func (s *Server) openStore(ctx context.Context) (_ stop, err error) {
	s.store, err = engines.Open(ctx, engines.Config{
		DataDir: s.config.DataDir, URLs: s.config.Stores, CacheBytes: s.config.shares().storeCache, Metrics: s.metrics, Logger: s.config.Logger,
	})
	if err != nil {
		return nil, err
	}
	if s.config.WrapStore != nil {
		s.store = s.config.WrapStore(s.store)
	}
	return func(context.Context) error { return s.store.Close() }, nil
}

// addStoreActors comes before the pipeline starts.
func (s *Server) addStoreActors() {}

func (s *Server) tendStore(context.Context) (stop, error) { return nothingToStop, nil }

func (s *Server) registerStore(*http.ServeMux, huma.API) {}

// diskFullAt is when the disk will fill, or zero if that is not known or not in sight.
func (s *Server) diskFullAt(context.Context) (time.Time, error) { return time.Time{}, nil }
