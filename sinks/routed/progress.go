package routed

import (
	"context"
	"sync"
	"time"

	"github.com/svcmap/svcmap/sinks"
)

// Progress is how far the phase of one version of the mapping has come. The member that does the work keeps writing
// it, and another takes over when that stops.
type Progress struct {
	Driver  string
	Beat    uint64
	Version uint64
	Next    Position
	// Entries and Bytes are those copied or compared. TotalBytes is an estimate.
	Entries, Bytes, TotalBytes int64
	Repaired                   int64
	// ShadowedUpTo is a time before which every write has reached the shadow.
	ShadowedUpTo time.Time
	// Error is why the work is held up.
	Error string
}

// Position is a key in a space. Names are any bytes, which a string in JSON is not.
type Position struct{ Namespace, ID, Key []byte }

func (p Position) space() sinks.Space {
	return sinks.Space{Namespace: string(p.Namespace), ID: string(p.ID)}
}

func (p *Progress) pass(space sinks.Space, page sinks.Page) {
	p.Next = Position{[]byte(space.Namespace), []byte(space.ID), page.Next}
	if page.Next == nil {
		p.Next.Key = data().To
	}
	for _, entry := range page.Entries {
		p.Entries++
		p.Bytes += int64(len(entry.Key) + len(entry.Value))
	}
}

// of drops the progress of another version.
func (p Progress) of(version uint64) Progress {
	if p.Version == version {
		return p
	}
	return Progress{Version: version, ShadowedUpTo: p.ShadowedUpTo}
}

type tracker struct {
	mutex    sync.Mutex
	progress Progress
}

func (t *tracker) update(edit func(*Progress)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	edit(&t.progress)
}

func (t *tracker) get() Progress {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.progress
}

// State returns the latest mapping, which must not be changed, and the progress of its migration.
func (s *Store) State(ctx context.Context) (*Mapping, Progress, error) {
	var progress Progress
	r, err := s.refresh(ctx)
	if err != nil {
		return nil, progress, err
	}
	if r.Move != nil {
		_, err = readRecord(ctx, r.home(), progressKey, &progress)
	}
	return r.Mapping, progress.of(r.Version), err
}
