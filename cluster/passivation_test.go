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
)

func TestIdleActivationsGoUnlessPinned(t *testing.T) {
	kind := counterKind()
	kind.Idle = 20 * time.Millisecond
	m := start(t, Config{}, kind)
	count(t, m, "pinned", "pin")
	m.AskAll(t.Context(), testKind, numberedCalls(2000))
	eventually(t, func() bool { return m.Stats()[0].Activations == 1 })
	require.Equal(t, 100, m.Stats()[0].Weight)
	require.EqualValues(t, 2, count(t, m, "pinned", ""))
	eventually(t, func() bool { return m.Stats()[0].Activations == 0 })
}

func TestBudgetDropsTheLeastRecentlyUsed(t *testing.T) {
	kind := counterKind()
	kind.Budget = 1000
	m := start(t, Config{}, kind)
	count(t, m, "pinned", "pin")
	for i := range 9 {
		count(t, m, strconv.Itoa(i), "")
	}
	count(t, m, "0", "")
	count(t, m, "one too many", "")
	eventually(t, func() bool { return m.Stats()[0].Weight == 900 })
	require.EqualValues(t, 2, count(t, m, "pinned", ""))
	require.EqualValues(t, 3, count(t, m, "0", ""))
	require.EqualValues(t, 1, count(t, m, "1", ""))
}

func TestDropSparesPinnedActivations(t *testing.T) {
	m := start(t, Config{}, counterKind())
	count(t, m, "pinned", "pin")
	count(t, m, "plain", "")
	m.Drop(testKind)
	require.EqualValues(t, 2, count(t, m, "pinned", ""))
	require.EqualValues(t, 1, count(t, m, "plain", ""))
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

func TestBudgetShrinksTheUnpinnedBeforeItDrops(t *testing.T) {
	m := start(t, Config{}, Kind{Name: testKind, Budget: 2000, New: func(string) Grain { return &hoarder{} }})
	count(t, m, "pinned", "pin")
	count(t, m, "first", "")
	count(t, m, "second", "")
	eventually(t, func() bool { return m.Stats()[0].Weight == 1200 })
	require.EqualValues(t, 2, count(t, m, "first", ""))
}
