package cluster

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/svcmap/svcmap/internal/base/budget"
)

func TestIdleActivationsGo(t *testing.T) {
	kind := counterKind()
	kind.Idle = 20 * time.Millisecond
	m := start(t, Config{}, kind)
	m.AskAll(t.Context(), testKind, numberedCalls(2000))
	eventually(t, func() bool { return m.Stats()[0].Activations == 0 })
	require.Zero(t, m.Stats()[0].Weight)
}

func TestBudgetDropsTheLeastRecentlyUsed(t *testing.T) {
	kind := counterKind()
	kind.Budget = 1000
	m := start(t, Config{}, kind)
	for i := range 10 {
		count(t, m, strconv.Itoa(i), "")
	}
	count(t, m, "0", "")
	count(t, m, "one too many", "")
	eventually(t, func() bool { return m.Stats()[0].Weight == 900 })
	require.EqualValues(t, 3, count(t, m, "0", ""))
	require.EqualValues(t, 1, count(t, m, "1", ""))
}

func TestActorsGiveWayToAnotherCache(t *testing.T) {
	memory := budget.NewPool(2000)
	m := start(t, Config{Memory: memory}, counterKind())
	m.AskAll(t.Context(), testKind, numberedCalls(20))
	require.Equal(t, 2000, m.Stats()[0].Weight)
	memory.Open(func() {}).Add(1000)
	eventually(t, func() bool { return m.Stats()[0].Weight <= 1000 })
}

func TestDropWhereSparesTheRest(t *testing.T) {
	m := start(t, Config{}, counterKind())
	count(t, m, "kept", "")
	count(t, m, "dropped", "")
	m.DropWhere(testKind, func(identity string) bool { return identity == "dropped" })
	require.EqualValues(t, 2, count(t, m, "kept", ""))
	require.EqualValues(t, 1, count(t, m, "dropped", ""))
}

func TestMessagesRacingWithPassivationArriveOnceAtOneActivation(t *testing.T) {
	var births atomic.Int64
	var newest sync.Map
	handled := map[string]*int{"service-0": new(int), "service-1": new(int), "service-2": new(int)}
	m := start(t, Config{}, Kind{Name: testKind, Mailbox: 1, Idle: time.Nanosecond, New: func(identity string) Grain {
		birth := births.Add(1)
		newest.Store(identity, birth)
		return grainFunc(func(_ context.Context, message proto.Message) (proto.Message, error) {
			*handled[identity]++
			latest, _ := newest.Load(identity)
			assert.Equal(t, birth, latest)
			return message, nil
		})
	}})
	var senders sync.WaitGroup
	for range 4 {
		senders.Go(func() {
			for range 2000 {
				for _, result := range m.AskAll(t.Context(), testKind, numberedCalls(3)) {
					assert.NoError(t, result.Err)
				}
				m.Drop(testKind)
			}
		})
	}
	senders.Wait()
	for _, n := range handled {
		require.Equal(t, 8000, *n)
	}
	require.Greater(t, births.Load(), int64(100))
}

// hoarder is a counter that weighs ten times as much until it shrinks.
type hoarder struct {
	counter
	shrunk bool
}

func (h *hoarder) Shrink() { h.shrunk = true }

func (h *hoarder) Weight() int {
	if h.shrunk {
		return h.counter.Weight()
	}
	return 10 * h.counter.Weight()
}

func TestBudgetShrinksBeforeItDrops(t *testing.T) {
	m := start(t, Config{}, Kind{Name: testKind, Budget: 2000, New: func(string) Grain { return &hoarder{} }})
	names := []string{"first", "second", "third"}
	for _, name := range names {
		count(t, m, name, "")
	}
	eventually(t, func() bool { return m.Stats()[0].Weight <= 2000 })
	for _, name := range names {
		require.EqualValues(t, 2, count(t, m, name, ""))
	}
}
