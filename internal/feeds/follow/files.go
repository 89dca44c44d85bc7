package follow

import (
	"context"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/svcmap/svcmap/internal/base/pause"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

const (
	// mostHeld is how many files are kept open, of those that changed last.
	mostHeld = 256
	// deletedFor is how long a deleted file may be idle before it is closed, which frees its space.
	deletedFor = time.Minute
	// copyLooks is how many looks the copy of a truncated file has to turn up in.
	copyLooks = 3
)

// followedFiles is the files in some folders, and those that were moved out of them and may still be written to.
type followedFiles struct {
	roots  []string
	logger *slog.Logger
	all    []*followed
	// seen has what the last look found in the folders.
	seen map[identity]bool
}

// identity stays with a file when it is renamed. A path that cannot be looked at has only the path.
type identity struct {
	device, inode uint64
	path          string
}

func identityOf(path string, info fs.FileInfo) identity {
	if info != nil {
		if stat, is := info.Sys().(*syscall.Stat_t); is {
			return identity{device: uint64(stat.Dev), inode: stat.Ino} //nolint:unconvert // narrower on macOS
		}
	}
	return identity{path: path}
}

// look finds the files that there are now, and marks those that have changed as due.
func (s *followedFiles) look() {
	before := make(map[identity]*followed, len(s.all))
	for _, file := range s.all {
		id := identityOf(file.path, file.info)
		if before[id] != nil { // it came back while it was held
			file.release()
			continue
		}
		before[id] = file
	}
	seen := make(map[identity]bool, len(s.all))
	s.seen = seen
	s.all = nil
	for _, root := range s.roots {
		readers.Walk(root, func(path string, info fs.FileInfo, err error) {
			id := identityOf(path, info)
			if seen[id] {
				return
			}
			seen[id] = true
			file := before[id]
			// The number of a deleted file that was not held may have gone to a new one.
			if file == nil || file.held == nil && file.path != path {
				file = &followed{}
			}
			delete(before, id)
			file.path = path
			file.left = time.Time{}
			file.update(info, err)
			s.all = append(s.all, file)
		})
	}
	for _, file := range before {
		if file.held != nil && file.stillWritten() {
			s.all = append(s.all, file)
		} else {
			file.release()
		}
	}
	s.holdLatest()
}

// holdArrivals opens the files that arrive until stop is called, which returns them. Sending may take so long, with a
// backlog or a server that is down, that they are rotated away before the next look.
func (s *followedFiles) holdArrivals(ctx context.Context, every time.Duration) (stop func() []*followed) {
	ctx, cancel := context.WithCancel(ctx)
	var arrivals []*followed
	hold := func(path string, info fs.FileInfo, err error) {
		id := identityOf(path, info)
		if err != nil || s.seen[id] || len(arrivals) == mostHeld {
			return
		}
		s.seen[id] = true
		file := &followed{path: path, info: info, due: true}
		file.hold()
		arrivals = append(arrivals, file)
	}
	var watching sync.WaitGroup
	watching.Go(func() {
		for pause.For(ctx, every); ctx.Err() == nil; pause.For(ctx, every) {
			for _, root := range s.roots {
				readers.Walk(root, hold)
			}
		}
	})
	return func() []*followed {
		cancel()
		watching.Wait()
		return arrivals
	}
}

func (f *followed) update(info fs.FileInfo, err error) {
	if err != nil {
		f.failure = err
		return
	}
	if f.info == nil || f.info.Size() != info.Size() || !f.info.ModTime().Equal(info.ModTime()) {
		f.due = true
	}
	f.info = info
}

// stillWritten looks at a file that has left the folders. Its writer goes on until it is told to open the new one.
func (f *followed) stillWritten() bool {
	info, err := f.held.Stat()
	if err != nil {
		return false
	}
	f.update(info, nil)
	if f.due || f.left.IsZero() {
		f.left = time.Now()
	}
	stat, is := info.Sys().(*syscall.Stat_t)
	return is && stat.Nlink > 0 || time.Since(f.left) < deletedFor
}

// holdLatest keeps open the files that changed last, and any that has left with lines still to read.
func (s *followedFiles) holdLatest() {
	changed := func(f *followed) time.Time {
		if f.info == nil {
			return time.Time{}
		}
		return f.info.ModTime()
	}
	slices.SortStableFunc(s.all, func(a, b *followed) int { return changed(b).Compare(changed(a)) })
	for rank, file := range s.all {
		if rank < mostHeld {
			file.hold()
		} else if file.left.IsZero() || !file.due {
			file.release()
		}
	}
	s.all = slices.DeleteFunc(s.all, func(f *followed) bool { return f.held == nil && !f.left.IsZero() })
}

func (f *followed) hold() {
	if f.held != nil || f.info == nil {
		return
	}
	file, err := os.Open(f.path)
	if err != nil {
		return // reading it reports why
	}
	// Whatever has the path by now is the file to follow.
	if info, err := file.Stat(); err == nil {
		f.update(info, nil)
	}
	f.held = file
}

func (f *followed) release() {
	if f.held != nil {
		_ = f.held.Close() // it was only read
		f.held = nil
	}
}

func (s *followedFiles) close() {
	for _, file := range s.all {
		file.release()
	}
}

// headers has the last header of each held file, by path.
type headers map[string][]byte

func (s *followedFiles) headers() headers {
	all := headers{}
	for _, file := range s.all {
		if file.header != nil && file.left.IsZero() {
			all[file.path] = file.header
		}
	}
	return all
}

// of returns the header of the file, or else of the one that it is named after, as flows.log.1 is.
func (all headers) of(path string) []byte {
	for name := path; ; {
		if header := all[name]; header != nil {
			return header
		}
		suffix := strings.LastIndexAny(name, ".-/")
		if suffix < 0 || name[suffix] == '/' {
			return nil
		}
		name = name[:suffix]
	}
}

// reportTruncations says where lines may have been lost.
func (s *followedFiles) reportTruncations() {
	for _, file := range s.all {
		if file.truncated == "" {
			continue
		}
		copied := slices.ContainsFunc(s.all, func(other *followed) bool { return other.input == file.truncated })
		file.looks++
		if !copied && file.looks < copyLooks {
			continue
		}
		if !copied {
			s.logger.Warn("a file was truncated, and no copy of it is in a followed folder: lines written just before "+
				"may be missing; follow the folder of its copies too", "file", file.path)
		}
		file.truncated = ""
	}
}
