package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
)

const (
	filesAtOnce                 = 4
	shortestPause, longestPause = 50 * time.Millisecond, 5 * time.Second
)

// Sender sends inputs so that what the destination has already is left out. It keeps no state between runs.
type Sender struct {
	To      Destination
	Options readers.Options
	// RetryFor is how long the destination may be unavailable; zero means for ever. A busy one is always waited for.
	RetryFor time.Duration
	// Progress, if set, is given a copy of the bytes as they are read. It must be safe for concurrent use.
	Progress io.Writer
	Logger   *slog.Logger
	// Poll is the time between looks at followed folders, and PieceSize the most bytes in a piece. Zero is the default.
	Poll      time.Duration
	PieceSize int
}

// Report says what became of some inputs.
type Report struct {
	summing.Tally
	// Known counts the bytes, after decompression, that the destination had already.
	Known int64
	// Waiting has the times of the records that were too old or in the future. They count when they are sent again.
	Waiting Periods
	// Failures has an error for each input that could not be sent to its end.
	Failures []error
}

// Send sends the files. One that is bad only adds a failure to the report; the error is about the destination.
func (s *Sender) Send(ctx context.Context, files []readers.File) (Report, error) {
	var mutex sync.Mutex
	var all Report
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	for _, file := range files {
		group.Go(func() error {
			t := &transfer{Sender: s, name: file.Name}
			err := t.sendFile(ctx)
			mutex.Lock()
			defer mutex.Unlock()
			all.Add(t.report.Records())
			all.Known += t.report.Known
			all.Waiting = all.Waiting.with(t.report.Waiting...)
			if err == nil {
				err = t.nothingCounted()
			}
			if err == nil || endsAll(ctx, err) {
				return err
			}
			all.Failures = append(all.Failures, fmt.Errorf("%s: %w", file.Name, err))
			return nil
		})
	}
	err := group.Wait()
	slices.SortFunc(all.Failures, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return all, err
}

// Settle returns once queries show all that has been sent.
func (s *Sender) Settle(ctx context.Context) error {
	return s.retry(ctx, func() error { return s.To.Settle(ctx) })
}

// openPeriod asks for the times of the records that the destination takes now.
func (s *Sender) openPeriod(ctx context.Context) (Period, error) {
	stored, err := s.To.Find(ctx, "none")
	return stored.Open, err
}

func endsAll(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, admit.ErrUnavailable) || errors.Is(err, errWrongServer)
}

func (s *Sender) logger() *slog.Logger { return cmp.Or(s.Logger, slog.New(slog.DiscardHandler)) }

func (s *Sender) retry(ctx context.Context, try func() error) error {
	var failingSince time.Time
	for wait := shortestPause; ; wait = min(2*wait, longestPause) {
		switch err := try(); {
		case errors.Is(err, admit.ErrBusy):
			failingSince = time.Time{}
			wait = shortestPause
			backOff(ctx, wait, err)
		case !errors.Is(err, admit.ErrUnavailable):
			return err
		case failingSince.IsZero() && ctx.Err() == nil:
			failingSince = time.Now()
			s.logger().Warn("trying again", "error", err)
			fallthrough
		case s.RetryFor == 0 || time.Since(failingSince) < s.RetryFor:
			backOff(ctx, wait, err)
		default:
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// backOff waits for at least as long as a refusal asks.
func backOff(ctx context.Context, wait time.Duration, cause error) {
	wait = pause.Spread(wait)
	if asked, is := errors.AsType[refused](cause); is {
		wait += asked.refusal.RetryAfter
	}
	pause.For(ctx, wait)
}
