// Package follow uploads what arrives in folders and in buckets.
package follow

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

const (
	defaultPoll = time.Second
	smallFile   = 1 << 20
	// unfinishedAfter is how long a file that is cut short may stay unchanged before it is reported.
	unfinishedAfter = time.Minute
	// restFactor is how much longer than it took some costly work waits before it is done again.
	restFactor = 10
)

// followed is what is remembered of a file.
type followed struct {
	path string
	info fs.FileInfo
	// held keeps the file readable wherever it is moved to. It is nil for a file that has long been idle.
	held *os.File
	// left is when it was last seen to change outside the followed folders, and zero while it is in one.
	left time.Time
	due  bool
	// at is where to go on, and sent when the file last had a new record.
	at   upload.Cursor
	sent time.Time
	// header is what gave the format of its lines, and input the name of their first piece.
	header []byte
	input  string
	// waiting has the times of its records that could not count. They are not tried again before rested.
	waiting upload.Periods
	rested  time.Time
	// truncated is the input that the file held before, until a copy of that has been looked for.
	truncated string
	looks     int
	// failure is why the file was not sent to its end, and reported whether that has been logged.
	failure  error
	reported bool
}

// Folders sends the files under some paths, and whatever is added to them.
type Folders struct {
	*upload.Sender
	Paths []string
	// Poll is the time between looks. Zero is the default.
	Poll time.Duration
}

// Run returns when the context ends, or the destination refuses for good.
func (s *Folders) Run(ctx context.Context) error {
	files := &followedFiles{roots: s.Paths, logger: s.Log()}
	defer files.close()
	for ctx.Err() == nil {
		began := time.Now()
		files.look()
		// A folder of very many files is looked at less often.
		rest := max(cmp.Or(s.Poll, defaultPoll), restFactor*time.Since(began))
		s.wakeWaiting(ctx, files.all)
		stopWatching := files.holdArrivals(ctx, rest)
		err := s.sendDue(ctx, files)
		files.all = append(files.all, stopWatching()...)
		if err != nil && ctx.Err() == nil {
			return err
		}
		for _, file := range files.all {
			s.reportFailure(file)
		}
		files.reportTruncations()
		pause.For(ctx, rest)
	}
	return nil
}

func (s *Folders) sendDue(ctx context.Context, files *followedFiles) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(upload.FilesAtOnce)
	headers := files.headers()
	for _, file := range files.all {
		if file.due {
			group.Go(func() error { return s.catchUp(ctx, file, headers.of(file.path)) })
		}
	}
	return group.Wait()
}

// wakeWaiting has the files read again from their start in which some waiting records can count by now.
func (s *Folders) wakeWaiting(ctx context.Context, files []*followed) {
	var open upload.Period
	for _, file := range files {
		if len(file.waiting) == 0 || time.Now().Before(file.rested) {
			continue
		}
		if open.Empty() {
			var err error
			if open, err = s.OpenPeriod(ctx); err != nil {
				return // the next look asks again
			}
		}
		if file.waiting.Overlap(open) {
			file.at = upload.Cursor{}
			file.due = true
		}
	}
}

func (s *Folders) catchUp(ctx context.Context, file *followed, header []byte) error {
	began := time.Now()
	// By the wall clock, which goes on while a machine sleeps.
	if began.Round(0).Sub(file.sent) > upload.CursorLife {
		file.at = upload.Cursor{}
	}
	input := upload.Input{Name: file.path, Growing: true, From: file.at, LastHead: header}
	if file.held != nil {
		input.Content = &steady{SectionReader: io.NewSectionReader(file.held, 0, math.MaxInt64)}
	}
	report, at, err := s.SendInput(ctx, input)
	if err != nil && upload.EndsAll(ctx, err) {
		return err
	}
	if !file.at.Begun() {
		file.waiting = nil
		file.rested = time.Now().Add(restFactor * time.Since(began))
	}
	file.note(report, at, s.Options, err)
	records := report.Records()
	if records.Read == 0 || err != nil {
		return nil
	}
	s.Log().Info("sent", "file", file.path, "read", records.Read, "accepted", records.Accepted)
	if upload.Untimely(records) {
		s.Log().Warn(waitingMessage, "file", file.path, "skipped", records.Skipped)
	}
	for _, problem := range records.Problems {
		s.Log().Warn("malformed record", "file", file.path, "line", problem.Line, "detail", problem.Detail)
	}
	return nil
}

const waitingMessage = "some records are too old or in the future; they will be sent again when they can count"

// note remembers how a transfer of the file ended.
func (f *followed) note(report upload.Report, at upload.Cursor, options readers.Options, err error) {
	f.due = errors.Is(err, errRewritten) || errors.As(err, new(*fs.PathError))
	f.waiting = f.waiting.With(report.Waiting...)
	if errors.Is(err, errRewritten) {
		err = nil
	}
	f.failure = err
	if err == nil {
		f.reported = false
		f.noteInput(at.Input)
	}
	if header, _ := readers.Preamble(at.Head(), options); len(header) > 0 && f.held != nil {
		f.header = header
	}
	// A small file is cheap to read again, and a folder may have too many to remember a cursor for each.
	if report.Records().Accepted > 0 {
		f.sent = time.Now()
	}
	f.at = at
	if size := f.sizeNow(); size < smallFile || at.Offset() > size+upload.DefaultPieceSize {
		f.at = upload.Cursor{}
	}
}

// sizeNow counts what was written since the last look, which the transfer may have read.
func (f *followed) sizeNow() int64 {
	if f.held != nil {
		if info, err := f.held.Stat(); err == nil {
			return info.Size()
		}
	}
	return f.info.Size()
}

func (f *followed) noteInput(input string) {
	if f.input != "" && f.input != input {
		f.truncated = f.input
		f.looks = 0
	}
	f.input = input
}

func (s *Folders) reportFailure(file *followed) {
	if file.failure == nil || file.reported {
		return
	}
	if errors.Is(file.failure, readers.ErrTruncated) && time.Since(file.info.ModTime()) < unfinishedAfter {
		return
	}
	file.reported = true
	s.Log().Warn("passing over a file until it changes", "file", file.path, "error", file.failure)
}
