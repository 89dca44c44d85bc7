package settler

import (
	"context"

	"github.com/svcmap/svcmap/messages"
)

type naming struct{}

// renamed lists the windows whose addresses the inventory now names differently.
func (s *settler) renamed(context.Context) ([]*messages.WindowShard, error) { return nil, nil }
