package deliver

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/client"
)

const shortestPause, longestPause = 100 * time.Millisecond, 10 * time.Second

// errRefused marks a failure that repeating the batch would not cure.
var errRefused = errors.New("the batch was refused")

// Destination takes batches.
type Destination interface {
	// Send may be repeated for a batch after any failure.
	Send(ctx context.Context, batch Batch) error
	Close()
}

// Dialled is told of each connection that a destination uses.
type Dialled func(net.Conn)

// Run sends batches in order, each until it is taken or refused for good. It returns when the context ends, or when
// the spool is empty after last has been closed.
func (s *Spool) Run(ctx context.Context, to Destination, last <-chan struct{}, logger *slog.Logger) {
	for finishing := false; ; {
		batch, found := s.take()
		if found {
			err := insist(ctx, to, batch, logger)
			if err != nil && ctx.Err() != nil {
				return
			}
			s.settle(batch, err == nil)
			if err != nil {
				logger.Error("records dropped", "records", batch.size(), "error", err)
			}
			continue
		}
		if finishing {
			return
		}
		select {
		case <-s.filled:
		case <-last:
			finishing = true
		case <-ctx.Done():
			return
		}
	}
}

func insist(ctx context.Context, to Destination, batch Batch, logger *slog.Logger) error {
	var warned time.Time
	pauses := backoff.ExponentialBackOff{InitialInterval: shortestPause, MaxInterval: longestPause, Multiplier: 2}
	for {
		err := to.Send(ctx, batch)
		if err == nil && !warned.IsZero() {
			logger.Info("sending again")
		}
		if err == nil || errors.Is(err, errRefused) || ctx.Err() != nil {
			return err
		}
		if time.Since(warned) > time.Minute {
			warned = time.Now()
			logger.Warn("cannot send, so records wait in the spool", "error", err)
		}
		wait := pause.Spread(pauses.NextBackOff())
		if refusal, is := errors.AsType[*client.Error](err); is {
			wait += refusal.RetryAfter
		}
		if !pause.For(ctx, wait) {
			return ctx.Err()
		}
	}
}
