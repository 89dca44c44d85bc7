package backup

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/svcmap/svcmap/sinks"
)

// A hold counts until it is removed, which any member does once it has expired. Its owner then fails to change it, so
// a wrong clock can fail a backup but not spoil one.
const holdFor, renewEvery = time.Minute, 10 * time.Second

// The first byte of a hold. Its expiry follows.
const (
	noChanges byte = iota
	noDeletes
)

func stopsPuts(hold sinks.Entry) bool { return hold.Value[0] == noChanges }

func expired(hold sinks.Entry) bool {
	seconds, _ := binary.Varint(hold.Value[1:])
	return time.Now().Unix() > seconds
}

// holds returns those that stand.
func (b *Blobs) holds(ctx context.Context) (standing []sinks.Entry, err error) {
	all, err := b.scan(ctx, sinks.Prefix([]byte(holdPrefix)))
	for _, hold := range all {
		if !expired(hold) || b.Shared.Write(ctx, namespace, sinks.Swap(id, hold.Key, hold.Value, nil)) != nil {
			standing = append(standing, hold)
		}
	}
	return standing, err
}

type hold struct {
	shared sinks.Store
	key    []byte
	done   chan struct{}

	mutex  sync.Mutex
	stage  byte
	stored []byte
}

func (b *Blobs) hold(ctx context.Context) (*hold, error) {
	h := &hold{shared: b.Shared, key: []byte(holdPrefix + rand.Text()), done: make(chan struct{})}
	if err := h.renew(ctx, noChanges); err != nil {
		return nil, err
	}
	go func() {
		for {
			select {
			case <-h.done:
				return
			case <-time.After(renewEvery):
				_ = h.renew(ctx, noChanges) // Release finds out whether the hold lasted.
			}
		}
	}()
	return h, nil
}

func (h *hold) allowPuts(ctx context.Context) error { return h.renew(ctx, noDeletes) }

func (h *hold) renew(ctx context.Context, stage byte) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.stage = max(h.stage, stage)
	return h.swap(ctx, binary.AppendVarint([]byte{h.stage}, time.Now().Add(holdFor).Unix()))
}

// release returns nil only if the hold has stood all along.
func (h *hold) release(ctx context.Context) error {
	h.done <- struct{}{}
	return h.swap(ctx, nil)
}

// swap outlasts the context, so that a backup which is given up leaves no hold behind.
func (h *hold) swap(ctx context.Context, value []byte) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), holdFor/2)
	defer cancel()
	err := h.shared.Write(ctx, namespace, sinks.Swap(id, h.key, h.stored, value))
	if errors.Is(err, sinks.ErrConflict) {
		err = errors.New("it lapsed, because the store did not answer or the members' clocks disagree")
	}
	if err != nil {
		return fmt.Errorf("the backup's hold on the blobs: %w", err)
	}
	h.stored = value
	return nil
}
