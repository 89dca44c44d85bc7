package live

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/svcmap/svcmap/internal/base/pause"
)

// The values of Status.Source.
const (
	FileSource = "files"
	HTTPSource = "http"
	// StoreSource is the reading and writing of the history. A live inventory goes by its own name.
	StoreSource = "store"
)

// Status is the health of one source.
type Status struct {
	Source string `json:"source"`
	// Location is the paths, or the URL without credentials or query.
	Location string `json:"location"`
	// LastSuccess is when the source was last known to match what is served.
	LastSuccess time.Time `json:"last_success,omitzero"`
	LastFailure time.Time `json:"last_failure,omitzero"`
	// Error is empty unless the source is failing now.
	Error string `json:"error,omitempty"`
	// Failures counts the failed polls.
	Failures uint64 `json:"failures"`
}

// errUndecided is a poll that is neither success nor failure.
var errUndecided = errors.New("the source is still changing")

// source polls, and keeps account of how that goes.
type source struct {
	poll     func(context.Context) error
	interval time.Duration
	// rests makes the interval longer after a poll that took long.
	rests  bool
	logger *slog.Logger
	status atomic.Pointer[Status]
}

func newSource(status Status, poll func(context.Context) error, logger *slog.Logger) *source {
	s := &source{poll: poll, logger: logger.With("source", status.Source, "location", status.Location)}
	s.status.Store(&status)
	return s
}

func (s *source) run(ctx context.Context) {
	for {
		began := time.Now()
		rest := s.interval
		s.step(ctx)
		if s.rests {
			rest = max(rest, min(restRatio*time.Since(began), longestRest))
		}
		if !pause.For(ctx, rest) {
			return
		}
	}
}

// step logs only what differs from the poll before, so that a long outage is one line.
func (s *source) step(ctx context.Context) {
	err := s.poll(ctx)
	if ctx.Err() != nil || errors.Is(err, errUndecided) {
		return
	}
	status := *s.status.Load()
	if err == nil {
		if status.Error != "" {
			s.logger.InfoContext(ctx, "enrichment source recovered")
		}
		status.LastSuccess = time.Now()
		status.Error = ""
	} else {
		if status.Error != err.Error() {
			s.logger.WarnContext(ctx, "enrichment source failed; keeping its last good content", "error", err)
		}
		status.LastFailure = time.Now()
		status.Error = err.Error()
		status.Failures++
	}
	s.status.Store(&status)
}
