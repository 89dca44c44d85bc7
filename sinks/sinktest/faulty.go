// Package sinktest makes a store misbehave, for tests.
package sinktest

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/svcmap/svcmap/sinks"
)

// ErrInjected is the error of a write that was made to fail.
var ErrInjected = errors.New("injected store failure")

// Fault is what becomes of a write.
type Fault int

// The faults.
const (
	None       Fault = iota
	FailBefore       // nothing is applied
	FailAfter        // it is applied, and the answer is lost
)

// Faulty is a sinks.Store whose faults may be changed while it is in use.
type Faulty struct {
	sinks.Store
	delay  atomic.Int64
	gate   atomic.Pointer[chan struct{}]
	choose atomic.Pointer[func(string, []sinks.Batch) Fault]
}

// Wrap returns a store with no faults yet.
func Wrap(inner sinks.Store) *Faulty {
	return &Faulty{Store: inner}
}

// Slow adds a delay to every call.
func (f *Faulty) Slow(delay time.Duration) {
	f.delay.Store(int64(delay))
}

// Stall holds every call until resume is called or its context ends.
func (f *Faulty) Stall() (resume func()) {
	gate := make(chan struct{})
	f.gate.Store(&gate)
	return sync.OnceFunc(func() { close(gate) })
}

// FailWrites has choose decide the fate of each write, one call at a time. Nil ends the failures.
func (f *Faulty) FailWrites(choose func(namespace string, batches []sinks.Batch) Fault) {
	if choose == nil {
		f.choose.Store(nil)
		return
	}
	var mutex sync.Mutex
	f.choose.Store(new(func(namespace string, batches []sinks.Batch) Fault {
		mutex.Lock()
		defer mutex.Unlock()
		return choose(namespace, batches)
	}))
}

// Write implements sinks.Store.
func (f *Faulty) Write(ctx context.Context, namespace string, batches ...sinks.Batch) error {
	if err := f.wait(ctx); err != nil {
		return err
	}
	fault := None
	if choose := f.choose.Load(); choose != nil {
		fault = (*choose)(namespace, batches)
	}
	if fault == FailBefore {
		return ErrInjected
	}
	err := f.Store.Write(ctx, namespace, batches...)
	if fault == FailAfter {
		return ErrInjected
	}
	return err
}

// Get implements sinks.Store.
func (f *Faulty) Get(ctx context.Context, namespace, id string, keys ...[]byte) ([][]byte, error) {
	if err := f.wait(ctx); err != nil {
		return nil, err
	}
	return f.Store.Get(ctx, namespace, id, keys...)
}

// Scan implements sinks.Store.
func (f *Faulty) Scan(ctx context.Context, namespace, id string, keys sinks.Range, limit int) (sinks.Page, error) {
	if err := f.wait(ctx); err != nil {
		return sinks.Page{}, err
	}
	return f.Store.Scan(ctx, namespace, id, keys, limit)
}

func (f *Faulty) wait(ctx context.Context) error {
	if gate := f.gate.Load(); gate != nil {
		select {
		case <-*gate:
		case <-ctx.Done():
		}
	}
	if delay := time.Duration(f.delay.Load()); delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// FaultyEngine is Faulty for a sinks.Engine. Only the calls of sinks.Store misbehave.
type FaultyEngine struct {
	*Faulty
	sound
}

// sound lies a level deeper than Faulty, whose methods therefore win.
type sound struct{ deeper }

type deeper struct{ sinks.Engine }

// WrapEngine returns an engine with no faults yet.
func WrapEngine(inner sinks.Engine) *FaultyEngine {
	return &FaultyEngine{Wrap(inner), sound{deeper{inner}}}
}
