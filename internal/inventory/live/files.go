package live

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/svcmap/svcmap/internal/inventory"
)

// rereadAfter bounds how long an edit that leaves a file's size and time alone can go unseen.
const rereadAfter = time.Minute

// longestStall is how long a writer may leave a file open and unchanged before it counts as finished.
const longestStall = 10 * time.Minute

// fileWatcher reloads the files together, since one may contradict another.
type fileWatcher struct {
	paths   []string
	publish func(loaded)
	writers *writers
	// infos are of the files when last read, at readAt. They are nil while the next poll must read again.
	infos  []os.FileInfo
	readAt time.Time
	// The content last read, last parsed (with the outcome verdict), and being served.
	seen, parsed, served fingerprint
	verdict              error
	// servedFiles is in the order of paths.
	servedFiles []inventory.File
}

type fingerprint = xxh3.Uint128

func watchFiles(paths []string, publish func(loaded)) (*fileWatcher, loaded, error) {
	writers := newWriters(paths)
	files, err := inventory.ReadFiles(paths...)
	if err != nil {
		return nil, loaded{}, err
	}
	inv, err := inventory.Combine(files...)
	if err != nil {
		return nil, loaded{}, err
	}
	sum := inventory.Fingerprint(files)
	w := &fileWatcher{publish: publish, writers: writers, seen: sum, parsed: sum, served: sum, servedFiles: files}
	for _, path := range paths {
		// A pipe can be read once, and opening it again would wait for ever.
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			w.verdict = fmt.Errorf("%s is not a regular file, so the inventory cannot be reloaded", path)
			w.publish = nil
		}
	}
	w.paths = slices.Clone(paths)
	return w, loaded{files, inv}, nil
}

func (w *fileWatcher) location() string { return strings.Join(w.paths, ", ") }

// poll takes new content only when two polls in a row read the same, since half a CSV file is a valid CSV file.
func (w *fileWatcher) poll(context.Context) error {
	if w.publish == nil {
		return w.verdict
	}
	busy := w.writers.busy(w.paths)
	infos, err := statAll(w.paths)
	if err != nil {
		return err
	}
	if slices.EqualFunc(infos, w.infos, sameVersion) && time.Since(w.readAt) < rereadAfter {
		return w.verdict
	}
	w.infos = nil
	files, err := inventory.ReadFiles(w.paths...)
	if err != nil {
		return err
	}
	if sum := inventory.Fingerprint(files); sum != w.seen {
		w.seen = sum
		return errUndecided
	}
	if path := w.unfinished(files, infos, busy); path != "" {
		return fmt.Errorf("%s is still being written", path)
	}
	w.infos = infos
	w.readAt = time.Now()
	if w.seen != w.parsed {
		w.parsed, w.verdict = w.seen, w.load(files)
	}
	return w.verdict
}

// unfinished returns a path whose writer has stalled, unless that has only added whole lines.
func (w *fileWatcher) unfinished(files []inventory.File, infos []os.FileInfo, busy map[string]bool) string {
	for i, path := range w.paths {
		added, kept := bytes.CutPrefix(files[i].Content, w.servedFiles[i].Content)
		onlyGrew := kept && (len(added) == 0 || bytes.HasSuffix(added, []byte("\n")))
		if busy[path] && !onlyGrew && time.Since(infos[i].ModTime()) < longestStall {
			return path
		}
	}
	return ""
}

func (w *fileWatcher) load(files []inventory.File) error {
	if w.seen == w.served {
		return nil
	}
	inv, err := inventory.Combine(files...)
	if err != nil {
		return err
	}
	w.served = w.seen
	w.servedFiles = files
	w.publish(loaded{files, inv})
	return nil
}

// statAll follows links, so a swapped link shows as another file.
func statAll(paths []string) ([]os.FileInfo, error) {
	infos := make([]os.FileInfo, len(paths))
	for i, path := range paths {
		var err error
		if infos[i], err = os.Stat(path); err != nil {
			return nil, err
		}
	}
	return infos, nil
}

func sameVersion(a, b os.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
