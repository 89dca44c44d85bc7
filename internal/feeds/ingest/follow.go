package ingest

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

const (
	defaultPoll = time.Second
	smallFile   = 1 << 20
	// unfinishedAfter is how long a file that is cut short may stay unchanged before it is reported.
	unfinishedAfter = time.Minute
)

// followed is what is remembered of a file, only to save reading it again.
type followed struct {
	info fs.FileInfo
	at   cursor
	// failure is why the file was not sent to its end, and reported whether that has been logged.
	failure  error
	reported bool
}

// Follow sends the files under the paths, and whatever is added to them, until the context ends or the destination
// refuses for good.
func (s *Sender) Follow(ctx context.Context, paths []string) error {
	var files map[string]*followed
	for ctx.Err() == nil {
		began := time.Now()
		var changed []string
		files, changed = look(paths, files)
		// A folder of very many files is looked at less often.
		rest := max(cmp.Or(s.Poll, defaultPoll), 10*time.Since(began))
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(filesAtOnce)
		for _, path := range changed {
			group.Go(func() error { return s.catchUp(groupCtx, path, files[path]) })
		}
		if err := group.Wait(); err != nil && ctx.Err() == nil {
			return err
		}
		for path, file := range files {
			s.reportFailure(path, file)
		}
		pause.For(ctx, rest)
	}
	return nil
}

// look returns the files that there are now, and the paths of those to read.
func look(paths []string, before map[string]*followed) (now map[string]*followed, changed []string) {
	now = make(map[string]*followed, len(before))
	for _, root := range paths {
		readers.Walk(root, func(path string, info fs.FileInfo, err error) {
			if now[path] != nil {
				return
			}
			file := cmp.Or(before[path], &followed{})
			switch now[path] = file; {
			case err != nil:
				file.failure = err
			case file.info == nil || !os.SameFile(file.info, info):
				*file, changed = followed{}, append(changed, path)
			case file.info.Size() != info.Size() || !file.info.ModTime().Equal(info.ModTime()) || errors.As(file.failure, new(*fs.PathError)):
				changed = append(changed, path)
			}
			file.info = info
		})
	}
	return now, changed
}

func (s *Sender) catchUp(ctx context.Context, path string, file *followed) error {
	t := &transfer{Sender: s, name: path, patient: true, at: file.at}
	err := t.sendFile(ctx)
	if err != nil && endsAll(ctx, err) {
		return err
	}
	// A small file is cheap to read again, and a folder may have too many to remember a cursor for each.
	if file.at, file.failure = t.at, err; file.info.Size() < smallFile || t.at.offset > file.info.Size()+pieceSize {
		file.at = cursor{}
	}
	if err == nil {
		file.reported = false
	}
	if records := t.report.Records(); records.Read > 0 && err == nil {
		s.logger().Info("sent", "file", path, "read", records.Read, "accepted", records.Accepted)
		for _, problem := range records.Problems {
			s.logger().Warn("malformed record", "file", path, "line", problem.Line, "detail", problem.Detail)
		}
	}
	return nil
}

func (s *Sender) reportFailure(path string, file *followed) {
	unfinished := errors.Is(file.failure, readers.ErrTruncated) && time.Since(file.info.ModTime()) < unfinishedAfter
	if file.failure != nil && !file.reported && !unfinished {
		file.reported = true
		s.logger().Warn("passing over a file until it changes", "file", path, "error", file.failure)
	}
}
