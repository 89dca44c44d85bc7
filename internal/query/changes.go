package query

import (
	"context"
	"errors"
	"sync"

	"github.com/svcmap/svcmap/internal/servicemap"
)

const (
	// MaxSubscribers is how many may follow the changes on one member.
	MaxSubscribers = 1000
	// backlog is how many batches a subscriber may fall behind before it is dropped.
	backlog = 32
)

// ErrTooManySubscribers refuses a subscriber past MaxSubscribers.
var ErrTooManySubscribers = errors.New("too many clients are following the changes")

// Batch is some events: servicemap's EdgeAdded, EdgeRemoved and NodeChange, and always a Heartbeat at the end.
// All subscribers share it.
type Batch []any

// changeHub runs one watcher for as long as there are subscribers.
type changeHub struct {
	mutex       sync.Mutex
	subscribers map[chan Batch]bool
	stop        context.CancelFunc
	// watching is set once the watcher knows the map, from when on it misses no change.
	watching bool
}

// Subscribe follows the changes that come after the first batch. The channel is closed when the context ends, or when
// the subscriber has fallen too far behind.
func (e *Engine) Subscribe(ctx context.Context) (<-chan Batch, error) {
	hub := &e.changes
	hub.mutex.Lock()
	defer hub.mutex.Unlock()
	if len(hub.subscribers) >= MaxSubscribers {
		return nil, ErrTooManySubscribers
	}
	if len(hub.subscribers) == 0 {
		var watch context.Context
		watch, hub.stop = context.WithCancel(context.Background())
		hub.subscribers = map[chan Batch]bool{}
		hub.watching = false
		go (&watcher{engine: e}).run(watch, func(batch Batch) { hub.publish(watch, batch) })
	}
	batches := make(chan Batch, backlog)
	hub.subscribers[batches] = true
	if hub.watching {
		batches <- Batch{servicemap.Heartbeat{Freshness: *freshness(&e.env.Progress.Last().State, e.Now())}}
	}
	context.AfterFunc(ctx, func() {
		hub.mutex.Lock()
		defer hub.mutex.Unlock()
		hub.drop(batches)
	})
	return batches, nil
}

func (h *changeHub) publish(watch context.Context, batch Batch) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if watch.Err() != nil { // the subscribers may be another watcher's by now
		return
	}
	h.watching = true
	for subscriber := range h.subscribers {
		select {
		case subscriber <- batch:
		default:
			h.drop(subscriber)
		}
	}
}

func (h *changeHub) drop(subscriber chan Batch) {
	if !h.subscribers[subscriber] {
		return
	}
	close(subscriber)
	delete(h.subscribers, subscriber)
	if len(h.subscribers) == 0 {
		h.stop()
	}
}
