package routed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
)

// Members die and stall at random while an operator moves the store about. Every acknowledged write must count once,
// and every read must show it.
func TestMigrationsLoseNothingWhoeverCrashes(t *testing.T) {
	deaths := map[Phase]int{}
	for seed := range uint64(25) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { (&trial{world: newWorld(t, seed), deaths: deaths}).run() })
		})
	}
	for _, phase := range []Phase{Announced, Copying, Comparing, Ready, Switching, Holding, Promoted, Retiring, Cancelling} {
		assert.Positive(t, deaths[phase], "no member died in %s", phase)
	}
	t.Log(deaths)
}

type trial struct {
	*world
	members [3]atomic.Pointer[member]
	witness *member
	deaths  map[Phase]int
	over    atomic.Bool
}

func (t *trial) run() {
	t.witness = t.sleeper("a")
	for i := range t.members {
		t.members[i].Store(t.sleeper("a"))
	}
	t.delay = func() time.Duration {
		if t.below(400) == 0 {
			return time.Duration(t.below(12_000)) * time.Millisecond
		}
		return time.Duration(t.below(10_000)) * time.Microsecond
	}
	var others sync.WaitGroup
	others.Go(t.revive)
	writers := []*writer{{trial: t, namespace: "x", name: "p"}, {trial: t, namespace: "x", name: "q"}, {trial: t, namespace: "y", name: "r"}}
	for _, w := range writers {
		others.Go(w.run)
	}
	t.operate()
	t.over.Store(true)
	others.Wait()
	for _, first := range []string{"a", t.await(t.witness, "").Home} {
		for _, w := range writers {
			w.check(t.sleeper(first))
		}
	}
}

// revive replaces the dead, and kills members when the phase changes. Member 0 does not watch the mapping.
func (t *trial) revive() {
	var version uint64
	for ; !t.over.Load(); time.Sleep(20 * time.Millisecond) {
		mapping, _, _ := readMapping(t.Context(), Engine{Engine: t.engines[t.witness.router.route.Load().Home]})
		for i := range t.members {
			m := t.members[i].Load()
			if mapping.Version != version && t.below(3) == 0 {
				m.writesLeft.Store(min(m.writesLeft.Load(), int64(t.below(8))))
			}
			if !m.dead() && version > 0 {
				continue
			}
			if mapping.Move != nil {
				t.deaths[mapping.Move.Phase]++
			}
			m.writesLeft.Store(0)
			m = t.sleeper("a")
			if i > 0 {
				t.tend(m)
			}
			m.writesLeft.Store(int64(1 + t.below(400)))
			t.members[i].Store(m)
		}
		version = max(mapping.Version, 1)
	}
}

func (t *trial) someone() *member { return t.members[t.below(len(t.members))].Load() }

// operate gives random commands, most of which are refused, until three migrations have ended.
func (t *trial) operate() {
	ctx := t.Context()
	ended := map[time.Time]bool{}
	for step := 0; ; step++ {
		if !assert.Less(t, step, 20_000, "the migrations make no progress") {
			return
		}
		time.Sleep(time.Duration(t.below(1500)) * time.Millisecond)
		mapping, _, err := t.witness.router.State(ctx)
		if err == nil && mapping.Move == nil && mapping.Last != nil {
			if ended[mapping.Last.Since] = true; len(ended) == 3 {
				return
			}
		}
		router := t.someone().router
		switch n := t.below(60); {
		case n < 20:
			err = router.Begin(ctx, [][]string{{"a"}, {"b"}, {"c"}, nil}[t.below(4)], [][]string{nil, {"x"}, {"x", "y"}}[t.below(3)])
		case n < 40:
			err = router.Promote(ctx)
		case n < 48:
			err = router.Rollback(ctx)
		case n < 59:
			err = router.Retire(ctx)
		default:
			err = router.Cancel(ctx)
		}
		if _, refused := errors.AsType[Refusal](err); !refused && !errors.Is(err, errDead) {
			assert.NoError(t, err)
		}
	}
}

// writer counts, and keeps a log of its last steps. Every few steps it goes on to an id that nobody has used.
type writer struct {
	*trial
	namespace, name string
	sent            []sinks.Batch
}

const stepsPerID = 25

func (w *writer) batch(n int) sinks.Batch {
	step := n % stepsPerID
	before := ""
	if step > 0 {
		before = fmt.Sprint(n - 1)
	}
	log := func(step int) string { return fmt.Sprintf("%s/%02d", w.name, max(step, 0)) }
	return sinks.Batch{
		ID: fmt.Sprint(n / stepsPerID), Token: fmt.Sprint(w.name, n), If: conformance.Pairs(w.name, before),
		Deletes: []sinks.Range{{From: []byte(log(0)), To: []byte(log(step - 8))}},
		Puts:    conformance.Pairs(w.name, fmt.Sprint(n), log(step), "v"),
	}
}

// insist calls members until one lives to answer.
func (w *writer) insist(call func(context.Context, sinks.Store) error) error {
	for {
		if err := call(w.Context(), w.someone()); !errors.Is(err, errDead) {
			return err
		}
		if w.over.Load() {
			return call(w.Context(), w.witness)
		}
	}
}

func (w *writer) run() {
	for ; !w.over.Load() && !w.Failed(); time.Sleep(time.Duration(w.below(1500)) * time.Millisecond) {
		batch := w.batch(len(w.sent))
		write := func(ctx context.Context, store sinks.Store) error { return store.Write(ctx, w.namespace, batch) }
		assert.NoError(w, w.insist(write))
		w.sent = append(w.sent, batch)
		assert.NoError(w, w.insist(func(ctx context.Context, store sinks.Store) error {
			values, err := store.Get(ctx, w.namespace, batch.ID, batch.Puts[0].Key)
			if err == nil {
				assert.Equal(w, string(batch.Puts[0].Value), string(values[0]), "a stale read")
			}
			return err
		}))
		batch.Token = "rival"
		assert.ErrorIs(w, w.insist(write), sinks.ErrConflict)
	}
}

// check compares with a store that was never moved, and repeats the last batch of each id.
func (w *writer) check(store sinks.Store) {
	model := newWorld(w.T, 0).engines["a"]
	last := map[string]sinks.Batch{}
	require.NoError(w, model.Write(w.Context(), w.namespace, w.sent...))
	for _, batch := range w.sent {
		last[batch.ID] = batch
	}
	for id, batch := range last {
		want, modelErr := model.Scan(w.Context(), w.namespace, id, sinks.Prefix([]byte(w.name)), 100)
		got, err := store.Scan(w.Context(), w.namespace, id, sinks.Prefix([]byte(w.name)), 100)
		require.NoError(w, cmp.Or(modelErr, err))
		require.Equal(w, want, got)
		require.NoError(w, store.Write(w.Context(), w.namespace, batch), "its token has moved with it")
	}
}
