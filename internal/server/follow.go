package server

import (
	"context"
	"fmt"

	"github.com/svcmap/svcmap/internal/ingest"
	"github.com/svcmap/svcmap/internal/readers"
)

// FollowConfig says how buckets are followed.
type FollowConfig struct{}

func (s *Server) followFolders(context.Context) (stop, error) {
	if len(s.config.Follow) == 0 {
		return nothingToStop, nil
	}
	if _, err := readers.Files(s.config.Follow); err != nil {
		return nil, fmt.Errorf("--follow: %w", err)
	}
	sender := &ingest.Sender{To: s.receiver.Local("folder"), Options: s.config.Input, Logger: s.config.Logger}
	return s.background("follow", func(ctx context.Context) error { return sender.Follow(ctx, s.config.Follow) }), nil
}
