package upload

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

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/feeds/admit"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
)

// FilesAtOnce is how many inputs are worth sending side by side.
const FilesAtOnce = 4

const shortestPause, longestPause = 50 * time.Millisecond, 5 * time.Second

// Sender sends inputs so that what the destination has already is left out. It keeps no state between runs.
type Sender struct {
	To      Destination
	Options readers.Options
	// RetryFor is how long the destination may be unavailable; zero means for ever. A busy one is always waited for.
	RetryFor time.Duration
	// Progress, if set, is given a copy of the bytes as they are read. It must be safe for concurrent use.
	Progress io.Writer
	Logger   *slog.Logger
	// PieceSize is the most bytes in a piece. Zero is the default.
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
	group.SetLimit(FilesAtOnce)
	for _, file := range files {
		group.Go(func() error {
			t := &transfer{Sender: s, name: file.Name}
			err := t.sendFile(ctx)
			mutex.Lock()
			defer mutex.Unlock()
			all.Add(t.report.Records())
			all.Known += t.report.Known
			all.Waiting = all.Waiting.With(t.report.Waiting...)
			if skip, stray := file.Stray(err); stray {
				all.Skip(skip)
				return nil
			}
			if err == nil {
				err = t.nothingCounted()
			}
			if err == nil || EndsAll(ctx, err) {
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

// Input is one that a follower sends.
type Input struct {
	// Name is that of a file, which is opened if Content is nil.
	Name    string
	Content io.Reader
	// Growing is set if it is sent again when it changes, so that what is unfinished in it can wait.
	Growing bool
	// From is where it was left, and LastHead the format that it had before it was truncated, which took its header.
	From     Cursor
	LastHead []byte
}

// SendInput returns where to go on, after an error too.
func (s *Sender) SendInput(ctx context.Context, input Input) (Report, Cursor, error) {
	t := &transfer{Sender: s, name: input.Name, patient: input.Growing, at: input.From, lastHead: input.LastHead}
	var err error
	if input.Content == nil {
		err = t.sendFile(ctx)
	} else {
		err = t.send(ctx, input.Content)
	}
	return t.report, t.at, err
}

// Settle returns once queries show all that has been sent.
func (s *Sender) Settle(ctx context.Context) error {
	return s.retry(ctx, func() error { return s.To.Settle(ctx) })
}

// OpenPeriod asks for the times of the records that the destination takes now.
func (s *Sender) OpenPeriod(ctx context.Context) (Period, error) {
	stored, err := s.To.Find(ctx, "none")
	return stored.Open, err
}

// EndsAll reports whether an error is not about one input, so that every other would meet it too.
func EndsAll(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.Is(err, admit.ErrUnavailable) || errors.Is(err, ErrWrongServer)
}

// Log returns the Logger, or one that discards.
func (s *Sender) Log() *slog.Logger { return cmp.Or(s.Logger, slog.New(slog.DiscardHandler)) }

// retry waits out a busy destination, and an unavailable one for RetryFor.
func (s *Sender) retry(ctx context.Context, try func() error) error {
	pauses := backoff.ExponentialBackOff{
		InitialInterval: shortestPause, MaxInterval: longestPause, Multiplier: 2,
		RandomizationFactor: backoff.DefaultRandomizationFactor,
	}
	var failingSince time.Time
	for {
		err := try()
		switch {
		case errors.Is(err, admit.ErrBusy):
			failingSince = time.Time{}
			pauses.Reset()
		case !errors.Is(err, admit.ErrUnavailable):
			return err
		case failingSince.IsZero() && ctx.Err() == nil:
			failingSince = time.Now()
			s.Log().Warn("trying again", "error", err)
		case s.RetryFor != 0 && time.Since(failingSince) >= s.RetryFor:
			return err
		}
		asked, _ := errors.AsType[Refusal](err)
		if !pause.For(ctx, asked.RetryAfter+pauses.NextBackOff()) || ctx.Err() != nil {
			return ctx.Err()
		}
	}
}
