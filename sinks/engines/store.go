package engines

import (
	"context"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/chunked"
	"github.com/svcmap/svcmap/sinks/routed"
)

// Store is the whole stack above the engines.
type Store struct {
	sinks.Store
	// Router holds the mapping of namespaces to engines. Its keys and values are the chunked ones.
	Router *routed.Store
}

// Over completes the stack.
func Over(router *routed.Store) *Store { return &Store{Store: chunked.New(router), Router: router} }

// Sizes estimates the stored bytes of each span.
func (s *Store) Sizes(ctx context.Context, spans []sinks.Span) ([]int64, error) {
	beneath := make([]sinks.Span, 0, 2*len(spans))
	for _, span := range spans {
		for _, keys := range chunked.Beneath(span.Keys) {
			beneath = append(beneath, sinks.Span{Space: span.Space, Keys: keys})
		}
	}
	halves, err := s.Router.Sizes(ctx, beneath)
	sizes := make([]int64, len(spans))
	for i, size := range halves {
		sizes[i/2] += size
	}
	return sizes, err
}

// Snapshot returns a read-only view of one instant, to be closed.
func (s *Store) Snapshot(ctx context.Context) (sinks.View, error) {
	frozen, err := s.Router.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return view{chunked.New(frozen), frozen}, nil
}

type view struct {
	sinks.Store
	beneath sinks.View
}

func (v view) Spaces(ctx context.Context) ([]sinks.Space, error) { return v.beneath.Spaces(ctx) }
