package routed

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/chunked"
	"github.com/svcmap/svcmap/sinks/memory"
)

var errDead = errors.New("the member is dead")

// world is some engines, which outlive the members that use them. An engine's URL is its name.
type world struct {
	*testing.T
	engines map[string]*memory.Store
	// delay comes before each call, and down says which engine does not answer.
	delay func() time.Duration
	down  atomic.Value

	mutex  sync.Mutex
	random *rand.Rand
}

func newWorld(t *testing.T, seed uint64) *world {
	return &world{
		T: t, engines: map[string]*memory.Store{"a": memory.New(), "b": memory.New(), "c": memory.New()},
		random: rand.New(rand.NewPCG(seed, 0)), delay: func() time.Duration { return 0 },
	}
}

func (w *world) below(n int) int {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.random.IntN(n)
}

type member struct {
	sinks.Store
	router *Store
	// writesLeft counts down to the member's death, which may come before or after its last write is applied.
	writesLeft atomic.Int64
	stop       func()
}

func (m *member) dead() bool { return m.writesLeft.Load() <= 0 }

// dialer takes an engine's name, and perhaps a password after it.
type dialer func(urls []string) Engine

func (d dialer) Dial(_ context.Context, urls []string) (Engine, error) { return d(urls), nil }

func (dialer) Conceal(_ context.Context, urls []string) ([]string, error) {
	return urls[:min(len(urls), 1)], nil
}

func (w *world) open(first string) (*member, error) {
	m := &member{stop: func() {}}
	m.writesLeft.Store(1 << 60)
	var dial dialer = func(urls []string) Engine {
		way := &link{Engine: w.engines[urls[0]], name: urls[0], world: w, member: m}
		return Engine{Engine: way, Name: urls[0], Label: "engine " + urls[0]}
	}
	router, err := Open(w.Context(), dial([]string{first}), dial, slog.New(slog.DiscardHandler))
	m.router = router
	m.Store = chunked.New(router)
	return m, err
}

// sleeper is a member that never looks at the mapping until it must.
func (w *world) sleeper(first string) *member {
	m, err := w.open(first)
	require.NoError(w, err)
	return m
}

func (w *world) tend(m *member) *member {
	ctx, cancel := context.WithCancel(w.Context())
	var tending sync.WaitGroup
	tending.Go(func() { m.router.Tend(ctx, slog.New(slog.DiscardHandler), func(context.Context) error { return nil }) })
	m.stop = func() { cancel(); tending.Wait() }
	w.Cleanup(m.stop)
	return m
}

// await returns the mapping once its migration is in the phase, or for "" has ended.
func (w *world) await(m *member, phase Phase) *Mapping {
	w.Helper()
	for range 1000 {
		mapping, _, err := m.router.State(w.Context())
		if err == nil && (mapping.Move == nil && phase == "" || mapping.Move != nil && mapping.Move.Phase == phase) {
			return mapping
		}
		time.Sleep(100 * time.Millisecond)
	}
	w.Fatalf("the migration never came to %q", phase)
	return nil
}

// link is a member's way to an engine.
type link struct {
	sinks.Engine
	name   string
	world  *world
	member *member
	closed atomic.Bool
}

func (l *link) Close() error {
	l.closed.Store(true)
	return nil
}

// Snapshot ends with the link, as that of the embedded store does.
func (l *link) Snapshot(ctx context.Context, whileHeld func() error) (sinks.View, error) {
	view, err := l.Engine.Snapshot(ctx, whileHeld)
	return linkedView{view, l}, err
}

type linkedView struct {
	sinks.View
	link *link
}

func (v linkedView) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	if v.link.closed.Load() {
		return nil, sinks.ErrClosed
	}
	return v.View.Get(ctx, namespace, id, keys...)
}

func (l *link) pass() error {
	time.Sleep(l.world.delay())
	if l.member.dead() || l.world.down.Load() == l.name {
		return errDead
	}
	return nil
}

// Write goes batch by batch, as an engine in several databases may.
func (l *link) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	for _, batch := range batches {
		if err := l.pass(); err != nil {
			return err
		}
		last := l.member.writesLeft.Add(-1) <= 0
		if last && l.world.below(2) == 0 {
			return errDead
		}
		if err := l.Engine.Write(ctx, namespace, batch); err != nil {
			return err
		}
		if last {
			return errDead
		}
	}
	return nil
}

func (l *link) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	if err := l.pass(); err != nil {
		return nil, err
	}
	return l.Engine.Get(ctx, namespace, id, keys...)
}

func (l *link) Export(ctx context.Context, space sinks.Space, ranges []sinks.Range, limit int) (sinks.Page, error) {
	if err := l.pass(); err != nil {
		return sinks.Page{}, err
	}
	return l.Engine.Export(ctx, space, ranges, min(limit, 5))
}
