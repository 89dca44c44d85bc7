// Package source is where records enter: it sums them on the caller's goroutine, so that none enters a mailbox, and
// stores the sums as a segment together with the position that they were read up to.
package source

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/graph/topology"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/storage/layout"
)

// Source is one member's way in. It is safe for concurrent use.
type Source struct {
	Layers Layers

	env *actors.Env
	*credit

	mutex sync.Mutex
	// idle holds summers between batches, for what they have learned.
	idle []*summing.Summer
}

// New returns a source that may have this many bytes of segments pending.
func New(env *actors.Env, limit int, layers ...Layer) *Source {
	return &Source{Layers: layers, env: env, credit: newCredit(env, limit)}
}

// Claims is what a commit records besides the sums: positions, or an idempotency key.
type Claims struct {
	// Group is shared by the claims that may ever be changed together.
	Group   string
	Changes []Claim
}

// Claim replaces a stored value. The commit fails with sinks.ErrConflict unless Before is stored; nil means none.
// Name may take up to 512 bytes, and must be unique across groups.
type Claim struct {
	Name          string
	Before, After []byte
	// Review, unless zero, is when Source.Review is to look at it.
	Review time.Time
}

func inboxOf(group string) int { return topology.Partition(group, layout.Inboxes) }

// Claimed returns the stored value of each claim, nil where there is none.
func (s *Source) Claimed(ctx context.Context, group string, names ...string) ([][]byte, error) {
	keys := make([][]byte, len(names))
	for i, name := range names {
		keys[i] = layout.Claim(name)
	}
	values, err := s.env.Store.Get(ctx, layout.Segments, layout.ID(inboxOf(group)), keys...)
	if err != nil {
		return nil, fmt.Errorf("read positions: %w", err)
	}
	return values, nil
}

func (s *Source) borrow() *summing.Summer {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	last := len(s.idle) - 1
	if last < 0 {
		return summing.New(s.env.Directory.Inventory())
	}
	summer := s.idle[last]
	s.idle[last], s.idle = nil, s.idle[:last]
	return summer
}

func (s *Source) giveBack(summer *summing.Summer) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !summer.Worn() && len(s.idle) < runtime.GOMAXPROCS(0) {
		s.idle = append(s.idle, summer)
	}
}

// Forget frees what has been learned from the records so far, which only saves work on more of them.
func (s *Source) Forget() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.idle = nil
}
