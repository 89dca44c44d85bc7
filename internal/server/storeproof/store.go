// Package storeproof lets the members of a cluster find out whether they use the same store.
package storeproof

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/cluster"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

const (
	namespace = layout.Cluster
	space     = "0"

	idKey      = "id"
	markPrefix = "mark/"
	// inheritedPrefix begins the id of a store that was in use before it had one.
	inheritedPrefix = "inherited-"
)

// Store implements cluster.SharedStore.
type Store struct {
	store sinks.Store
	id    string
}

// Open gives the store an id, unless it has one. Several members may do so at once.
func Open(ctx context.Context, store sinks.Store) (*Store, error) {
	s := &Store{store: store}
	for {
		id, err := s.get(ctx, idKey)
		if err != nil {
			return nil, fmt.Errorf("read the store's id: %w", err)
		}
		if id != nil {
			s.id = string(id)
			return s, nil
		}
		if err := s.claimID(ctx); err != nil && !errors.Is(err, sinks.ErrConflict) {
			return nil, fmt.Errorf("give the store an id: %w", err)
		}
	}
}

func (s *Store) claimID(ctx context.Context) error {
	ledger, err := layout.Ledger().Get(ctx, s.store)
	if err != nil {
		return err
	}
	id := rand.Text()
	if ledger != nil {
		id = inheritedPrefix + id
	}
	return s.store.Write(ctx, namespace, sinks.Swap(space, []byte(idKey), nil, []byte(id)))
}

// ID implements cluster.SharedStore.
func (s *Store) ID() string { return s.id }

// WithMark implements cluster.SharedStore.
func (s *Store) WithMark(ctx context.Context, mark string, check func() error) error {
	key := []byte(markPrefix + mark)
	put := sinks.Batch{ID: space, Puts: []sinks.Entry{{Key: key, Value: []byte(mark)}}}
	if err := s.store.Write(ctx, namespace, put); err != nil {
		return err
	}
	err := check()
	// A mark that is left behind costs a few bytes, and is never asked for again.
	_ = s.store.Write(ctx, namespace, sinks.Batch{ID: space, Deletes: []sinks.Range{sinks.Only(key)}})
	return err
}

// HasMark implements cluster.SharedStore.
func (s *Store) HasMark(ctx context.Context, mark string) (bool, error) {
	value, err := s.get(ctx, markPrefix+mark)
	return value != nil, err
}

// UsedBy implements cluster.SharedStore. Members of format 1 keep no marks, so the round that they report must be the
// one in this ledger. If the store has already stopped their rounds, they report none.
func (s *Store) UsedBy(ctx context.Context, ask cluster.AskFunc) (bool, error) {
	before, err := s.durableRound(ctx)
	if err != nil {
		return false, err
	}
	request := &messages.Settle{MergeOnly: true}
	theirs, err := cluster.Reply[*messages.Progress](ask(ctx, "settler", "all", request))
	if err != nil {
		if stop, _ := layout.Format1Stop().Get(ctx, s.store); stop != nil {
			return true, nil
		}
		return false, err
	}
	after, err := s.durableRound(ctx)
	inherited := strings.HasPrefix(s.id, inheritedPrefix)
	return inherited && before <= theirs.GetRound() && theirs.GetRound() <= after, err
}

func (s *Store) durableRound(ctx context.Context) (uint64, error) {
	stored, err := layout.Ledger().Get(ctx, s.store)
	if err != nil {
		return 0, err
	}
	var ledger messages.Ledger
	if err := proto.Unmarshal(stored, &ledger); err != nil {
		return 0, fmt.Errorf("read the ledger: %w", err)
	}
	if ledger.GetOpen() {
		return ledger.GetRound() - 1, nil
	}
	return ledger.GetRound(), nil
}

func (s *Store) get(ctx context.Context, key string) ([]byte, error) {
	values, err := s.store.Get(ctx, namespace, space, []byte(key))
	if err != nil {
		return nil, err
	}
	return values[0], nil
}
