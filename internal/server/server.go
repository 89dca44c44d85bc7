// Package server wires a member together: its store, its actors, what feeds them, and HTTP.
package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/svcmap/svcmap/actors/spans"
	"github.com/svcmap/svcmap/internal/base/version"
	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/internal/feeds/metrics"
	"github.com/svcmap/svcmap/internal/feeds/otlp"
	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/inventory/live"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/server/pipeline"
	"github.com/svcmap/svcmap/internal/server/status"
	"github.com/svcmap/svcmap/internal/storage/admin"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/engines"
)

// Server is one member. After Start, its methods are safe for concurrent use.
type Server struct {
	config  Config
	metrics *prometheus.Registry

	// Each of these is set by the component that starts it.
	store     sinks.Store
	directory *live.Directory
	pipeline  *pipeline.Pipeline
	receiver  *upload.Receiver
	web       *web
	blobs     blobs.Store
	otlp      *otlp.Receiver
	spans     *spans.Receiver
	samples   *metrics.Receiver
	operator  *status.Operator
	watches   *api.Watches
	engines   *engines.Store
	admin     *admin.Admin
	// stopAdmin is nil until the admin runs.
	stopAdmin stop
	rewinds   rewindWatch
	consumer  atomic.Pointer[kafka.Consumer]

	stops []stop
	// draining ends when Drain begins. Its cause is the failure, if any, that made the server stop.
	draining   context.Context
	beginDrain context.CancelCauseFunc
	drain      func() error
}

// A component starts one part of the server, and returns what stops it.
type (
	component func(context.Context) (stop, error)
	stop      func(context.Context) error
)

// New returns a server that has started nothing.
func New(config Config) (*Server, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	s := &Server{config: config.withDefaults(), metrics: newRegistry()}
	s.draining, s.beginDrain = context.WithCancelCause(context.Background())
	s.drain = sync.OnceValue(s.stopAll)
	return s, nil
}

// Start returns once the server answers. The context bounds only the start.
func (s *Server) Start(ctx context.Context) error {
	// The port comes first, so that a server which cannot have it disturbs neither the store nor the cluster.
	components := []component{
		s.listen, s.openStore, s.loadRewinds, s.watchDirectory, s.openBlobs, s.tendStore, s.startPipeline,
		s.holdMemory, s.watchRewinds, s.archiveSpans, s.reviewClaims,
		s.watchMembership, s.attend, s.fetchMetrics, s.receiveOTLP, s.consumeKafka, s.followFolders, s.runWatches, s.serveHTTP,
	}
	for _, start := range components {
		stop, err := start(ctx)
		if err != nil {
			return errors.Join(err, s.Drain())
		}
		s.stops = append(s.stops, stop)
	}
	s.config.Logger.Info("serving", "url", s.URL(), "version", version.String())
	return nil
}

// Wait drains the server when the context ends, a component fails, or someone calls Drain.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-s.draining.Done():
	}
	s.config.Logger.Info("draining")
	return s.Drain()
}

// Drain stops taking work, finishes what is in flight, hands the actors over or settles them, and closes the store,
// all within Config.StopTimeout. A request handler must call it in a goroutine, since it waits for requests.
func (s *Server) Drain() error { return s.drain() }

func (s *Server) stopAll() error {
	s.beginDrain(nil)
	ctx, cancel := context.WithTimeout(context.Background(), s.config.StopTimeout)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		var err error
		if cause := context.Cause(s.draining); !errors.Is(cause, context.Canceled) {
			err = cause
		}
		for _, stop := range slices.Backward(s.stops) {
			err = errors.Join(err, stop(ctx))
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("not stopped after %s; all that was acknowledged is in the store", s.config.StopTimeout)
	}
}

// URL is where the server answers.
func (s *Server) URL() string { return s.web.url }

// Pipeline is the server's actors.
func (s *Server) Pipeline() *pipeline.Pipeline { return s.pipeline }

// background runs a loop until it is stopped. If the loop fails first, the server drains.
func (s *Server) background(name string, run func(context.Context) error) stop {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); err != nil && ctx.Err() == nil {
			s.beginDrain(fmt.Errorf("%s: %w", name, err))
		}
	}()
	return func(context.Context) error {
		cancel()
		<-done
		return nil
	}
}

// every does something at an interval until it is stopped.
func (s *Server) every(interval time.Duration, do func(context.Context)) stop {
	return s.background("", func(ctx context.Context) error {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ctx.Done():
				return nil
			case <-ticks:
				do(ctx)
			}
		}
	})
}
