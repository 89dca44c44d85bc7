package routed

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/chunked"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/sinks/memory"
)

func scenario(t *testing.T, run func(w *world, m *member)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 0)
		m := w.tend(w.sleeper("a"))
		w.put(m, "x", "k", "old")
		w.put(m, "y", "k", "old")
		run(w, m)
	})
}

func (w *world) put(m *member, namespace string, pairs ...string) {
	w.Helper()
	require.NoError(w, m.Write(w.Context(), namespace, sinks.Batch{Puts: conformance.Pairs(pairs...)}))
}

func (w *world) get(store sinks.Store, namespace, key string) string {
	w.Helper()
	values, err := store.Get(w.Context(), namespace, "", []byte(key))
	require.NoError(w, err)
	return string(values[0])
}

func (w *world) in(engine, namespace, key string) string {
	return w.get(chunked.New(w.engines[engine]), namespace, key)
}

func (w *world) begin(m *member, namespaces ...string) {
	w.Helper()
	require.NoError(w, m.router.Begin(w.Context(), []string{"b"}, namespaces))
	w.await(m, Ready)
}

func (w *world) step(m *member, command func(context.Context) error, until Phase) *Mapping {
	w.Helper()
	require.NoError(w, command(w.Context()))
	return w.await(m, until)
}

func TestConformanceWhileShadowing(t *testing.T) {
	store, err := Open(t.Context(), Engine{Engine: memory.New(), Name: "a"}, nil, nil)
	require.NoError(t, err)
	require.NoError(t, store.change(t.Context(), store.route.Load(), func(m *Mapping) {
		m.Move = &Move{From: "a", To: "b"}
		m.enter(Copying)
	}))
	conformance.Run(t, chunked.New(store))
}

func TestAMemberThatSleptThroughItAllLosesNoWrite(t *testing.T) {
	scenario(t, func(w *world, m *member) {
		reader := w.sleeper("a")
		writer := w.sleeper("a")
		newcomer := w.sleeper("a")
		w.put(writer, "x", "k", "before")
		w.begin(m)
		w.step(m, m.router.Promote, Promoted)
		w.step(m, m.router.Retire, "")
		w.put(m, "x", "k", "after")

		require.Equal(w, "after", w.get(reader, "x", "k"))
		w.put(writer, "x", "k", "late")
		w.put(newcomer, "unheard of", "k", "late")
		require.Equal(w, []string{"late", "late"}, []string{w.in("b", "x", "k"), w.in("b", "unheard of", "k")})
	})
}

func TestTheNewEngineOpensOnlyOnceTheOldIsRetired(t *testing.T) {
	scenario(t, func(w *world, m *member) {
		w.begin(m)
		w.step(m, m.router.Promote, Promoted)
		_, err := w.open("b")
		require.ErrorIs(w, err, ErrNotTheStore)
		require.ErrorContains(w, err, "the store is in engine a")

		slow := w.sleeper("a")
		require.False(w, m.router.Outgrown())
		w.step(m, m.router.Retire, "")
		require.True(w, m.router.Outgrown())
		w.down.Store("a")
		time.Sleep(lease)
		require.Equal(w, "old", w.get(w.sleeper("b"), "x", "k"))
		require.Equal(w, "old", w.get(slow, "x", "k"), "it finds the new home though the old one is gone")
	})
}

func TestANamespaceGoesAndComesBack(t *testing.T) {
	scenario(t, func(w *world, m *member) {
		w.begin(m, "x")
		w.step(m, m.router.Promote, Promoted)
		require.Equal(w, map[string]string{"x": "b"}, w.step(m, m.router.Retire, "").Namespaces)
		require.Equal(w, []string{"", "old", "old", ""}, []string{w.in("a", "x", "k"), w.in("b", "x", "k"), w.in("a", "y", "k"), w.in("b", "y", "k")})

		require.NoError(w, m.router.Begin(w.Context(), nil, []string{"x"}))
		w.await(m, Ready)
		w.step(m, m.router.Promote, Promoted)
		require.Len(w, w.step(m, m.router.Retire, "").Engines, 1)
		require.Equal(w, "old", w.in("a", "x", "k"))
	})
}

func TestALostTargetHoldsUpNothingButTheMigration(t *testing.T) {
	scenario(t, func(w *world, m *member) {
		w.begin(m)
		require.NoError(w, m.router.Promote(w.Context()))
		w.put(m, "x", "k", "new")
		w.down.Store("b")
		require.Contains(w, w.await(m, Ready).Move.Failure, errDead.Error())
		w.put(m, "x", "k", "newer")
		time.Sleep(2 * retryAfter)
		_, progress, err := m.router.State(w.Context())
		require.NoError(w, err)
		require.Contains(w, progress.Error, errDead.Error())
		w.step(m, m.router.Cancel, "")
		require.Equal(w, "newer", w.get(m, "x", "k"))
	})
}

func TestComparisonRepairsWhatDiffers(t *testing.T) {
	scenario(t, func(w *world, m *member) {
		w.begin(m)
		damage := sinks.Batch{Puts: conformance.Pairs("k", "wrong", "extra", "wrong")}
		require.NoError(w, chunked.New(w.engines["b"]).Write(w.Context(), "x", damage))
		require.NoError(w, m.router.change(w.Context(), m.router.route.Load(), func(m *Mapping) { m.enter(Comparing) }))
		require.EqualValues(w, 2, w.await(m, Ready).Move.Repaired)
		require.Equal(w, []string{"old", ""}, []string{w.in("b", "x", "k"), w.in("b", "x", "extra")})
	})
}

func TestCopyingResumesWhereItStopped(t *testing.T) {
	scenario(t, func(w *world, m *member) {
		for i := range 500 {
			w.put(m, "x", fmt.Sprint(i), "v")
		}
		m.stop()
		w.delay = func() time.Duration { return 20 * time.Millisecond }
		require.NoError(w, w.tend(m).router.Begin(w.Context(), []string{"b"}, nil))
		w.await(m, Copying)
		time.Sleep(5 * time.Second)
		m.stop()
		require.Equal(w, []string{"v", ""}, []string{w.in("b", "x", "0"), w.in("b", "x", "99")})
		require.NoError(w, chunked.New(w.engines["b"]).Write(w.Context(), "x", sinks.Batch{Puts: conformance.Pairs("0", "marked")}))
		require.EqualValues(w, 1, w.await(w.tend(w.sleeper("a")), Ready).Move.Repaired, "the start was not copied again")
	})
}

// overtaken runs something once, between reading a page and returning it.
type overtaken struct {
	sinks.Engine
	meanwhile func()
}

func (o overtaken) Export(ctx context.Context, space sinks.Space, ranges []sinks.Range, limit int) (sinks.Page, error) {
	defer o.meanwhile()
	return o.Engine.Export(ctx, space, ranges, limit)
}

func TestASlowCopierUndoesNoLaterCopy(t *testing.T) {
	scenario(t, func(w *world, m *member) {
		w.begin(m)
		slow := copier{route: m.router.route.Load(), shadow: w.engines["b"], primary: overtaken{w.engines["a"], sync.OnceFunc(func() {
			w.put(m, "x", "k", "new")
			time.Sleep(3 * drainEvery)
			require.Equal(w, "new", w.in("b", "x", "k"))
		})}}
		require.NoError(w, slow.copyRanges(w.Context(), sinks.Space{Namespace: "x"}, []sinks.Range{data()}))
		require.Equal(w, "new", w.in("b", "x", "k"))
	})
}

func TestCommandsThatDoNotFitAreRefused(t *testing.T) {
	scenario(t, func(w *world, m *member) {
		ctx := w.Context()
		w.put(w.sleeper("c"), "z", "k", "another store's")
		require.ErrorContains(w, m.router.Begin(ctx, []string{"c"}, nil), "engine c is not empty")
		require.ErrorContains(w, m.router.Begin(ctx, []string{"a"}, nil), "in engine a already")
		require.ErrorContains(w, m.router.Begin(ctx, []string{"b"}, []string{"X"}), `no namespace "X"; there are: x, y`)
		require.ErrorContains(w, m.router.Promote(ctx), "no migration")
		w.begin(m)
		require.ErrorContains(w, w.sleeper("c").router.Begin(ctx, []string{"b"}, nil), "belongs to another store")
		require.ErrorContains(w, m.router.Begin(ctx, []string{"b"}, nil), "under way")
		require.ErrorContains(w, m.router.Retire(ctx), "the migration is ready")
		w.step(m, m.router.Promote, Promoted)
		require.ErrorContains(w, m.router.Cancel(ctx), "after a rollback")
	})
}

func TestASnapshotOfTwoEnginesShowsOneInstant(t *testing.T) {
	scenario(t, func(w *world, m *member) {
		w.begin(m, "x")
		w.step(m, m.router.Promote, Promoted)
		m.stop()
		var writer sync.WaitGroup
		writer.Go(func() {
			for i := range 2000 {
				w.put(m, "xy"[i%2:i%2+1], "n", fmt.Sprintf("%04d", i/2))
			}
		})
		for range 500 {
			view, err := m.router.Snapshot(w.Context())
			require.NoError(w, err)
			require.GreaterOrEqual(w, w.get(chunked.New(view), "x", "n"), w.get(chunked.New(view), "y", "n"))
			require.NoError(w, view.Close())
		}
		writer.Wait()
	})
}

func TestASnapshotOutlastsTheRetirementOfItsEngine(t *testing.T) {
	scenario(t, func(w *world, m *member) {
		old := m.router.route.Load().home().Engine.(*link)
		view, err := m.router.Snapshot(w.Context())
		require.NoError(w, err)
		w.begin(m)
		w.step(m, m.router.Promote, Promoted)
		w.step(m, m.router.Retire, "")
		w.put(m, "x", "k", "new")
		synctest.Wait()
		require.Equal(w, "old", w.get(chunked.New(view), "x", "k"))
		require.NoError(w, view.Close())
		synctest.Wait()
		require.True(w, old.closed.Load())
	})
}

func FuzzNotes(f *testing.F) {
	f.Add(notesOf(sinks.Batch{Puts: conformance.Pairs("b", "1", "a", "2"), Deletes: []sinks.Range{sinks.Prefix([]byte("a"))}})[0].Value)
	f.Fuzz(func(t *testing.T, note []byte) {
		ranges, _ := rangesIn([]sinks.Entry{{Value: note}})
		for _, keys := range ranges {
			require.True(t, covers(ranges, keys.From))
			require.False(t, covers(ranges, keys.To))
		}
	})
}

// BenchmarkRouting shows what the routing adds to a call while no migration runs.
func BenchmarkRouting(b *testing.B) {
	router, err := Open(b.Context(), Engine{Engine: memory.New()}, nil, nil)
	require.NoError(b, err)
	batch := sinks.Batch{Puts: conformance.Pairs("k", "v")}
	for name, store := range map[string]sinks.Store{"bare": memory.New(), "routed": router} {
		b.Run(name+"/write", func(b *testing.B) {
			for b.Loop() {
				_ = store.Write(b.Context(), "n", batch)
			}
		})
		b.Run(name+"/get", func(b *testing.B) {
			for b.Loop() {
				_, _ = store.Get(b.Context(), "n", "", batch.Puts[0].Key)
			}
		})
	}
}
