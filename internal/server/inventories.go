package server

import (
	"context"

	"github.com/svcmap/svcmap/internal/enrich"
)

// InventoryConfig names the inventories that stay current.
type InventoryConfig struct{}

func (InventoryConfig) validate() error { return nil }

func (s *Server) watchDirectory(context.Context) (_ stop, err error) {
	config := s.config.Enrich
	config.Logger = s.config.Logger
	if s.directory, err = enrich.New(config); err != nil {
		return nil, err
	}
	measureEnrichment(s.metrics, s.directory)
	return s.background("inventory", func(ctx context.Context) error {
		s.directory.Run(ctx)
		return nil
	}), nil
}
