package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/svcmap/svcmap/actors"
	"github.com/svcmap/svcmap/internal/storage/rewinds"
)

const (
	auditEvery = time.Second
	syncLimit  = 5 * time.Second
)

// rewindWatch is a member's knowledge that the store has gone back in time.
type rewindWatch struct {
	log rewinds.Log
	// handled is the log's count when the member last forgot what it had cached.
	handled int
	counter prometheus.Counter

	mutex sync.Mutex
	// next is closed at the next rewind.
	next chan struct{}
}

// loadRewinds comes before anything reads the store, so that what it loads needs no reaction.
func (s *Server) loadRewinds(ctx context.Context) (stop, error) {
	s.rewinds.next = make(chan struct{})
	s.rewinds.counter = promauto.With(s.metrics).NewCounter(prometheus.CounterOpts{
		Name: "svcmap_store_rewinds_total",
		Help: "Times that this member found, or heard from another, that the store had lost acknowledged writes.",
	})
	err := s.rewinds.log.Sync(ctx, s.engines)
	s.rewinds.handled = s.rewinds.log.Count()
	return nothingToStop, err
}

// watchRewinds looks once more as it stops, or a loss that only this member knows of would go with it.
func (s *Server) watchRewinds(context.Context) (stop, error) {
	halt := s.every(auditEvery, s.auditStore)
	return func(ctx context.Context) error {
		err := halt(ctx)
		limited, cancel := context.WithTimeout(ctx, s.config.StopTimeout/8)
		defer cancel()
		s.auditStore(limited)
		return err
	}, nil
}

func (s *Server) auditStore(ctx context.Context) {
	found, err := s.engines.Router.Rewinds(ctx)
	for _, rewind := range found {
		s.rewinds.log.Add(rewind)
	}
	limited, cancel := context.WithTimeout(ctx, syncLimit)
	defer cancel()
	if err := errors.Join(err, s.rewinds.log.Sync(limited, s.engines)); err != nil {
		// The store's failure is reported elsewhere.
		s.config.Logger.Debug("could not check that the store holds what it acknowledged", "error", err)
	}
	if count := s.rewinds.log.Count(); count > s.rewinds.handled {
		s.rewinds.handled = count
		s.startOver()
	}
}

// startOver forgets all that this member has read from the store or written to it.
func (s *Server) startOver() {
	all := s.rewinds.log.All()
	latest := all[len(all)-1]
	s.config.Logger.Error("the store has gone back in time, and lost writes that it had acknowledged; "+
		"going on from what it holds", "from", latest.From, "to", latest.To)

	env := s.pipeline.Env
	env.Blocks.Forget()
	env.Member.Reset()
	env.Progress.Hear(func(next *actors.Report) { next.Changed = true })
	s.directory.Reread()
	s.rewinds.signal()
	s.rewinds.counter.Inc()
}

func (w *rewindWatch) signal() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	close(w.next)
	w.next = make(chan struct{})
}

func (w *rewindWatch) upcoming() <-chan struct{} {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.next
}

// restarting stops a feed at each rewind and runs it again, so that it goes on from the positions in the store. One
// with nothing new to read would otherwise never look at them.
func (w *rewindWatch) restarting(feed func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for {
			rewound, err := runUntil(ctx, w.upcoming(), feed)
			if !rewound || ctx.Err() != nil {
				return err
			}
		}
	}
}

func runUntil(ctx context.Context, signal <-chan struct{}, run func(context.Context) error) (ended bool, err error) {
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-signal:
			cancel()
		case <-running.Done():
		}
	}()
	err = run(running)
	return running.Err() != nil, err
}
