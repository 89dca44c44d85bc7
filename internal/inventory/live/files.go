package live

import (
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

// fileWatcher reloads the files together, since one may contradict another.
type fileWatcher struct {
	paths   []string
	publish func(loaded)
	// infos are of the files when last read, at readAt. They are nil while the next poll must read again.
	infos  []os.FileInfo
	readAt time.Time
	// The content last read, last parsed (with the outcome verdict), and being served.
	seen, parsed, served fingerprint
	verdict              error
}

type fingerprint = xxh3.Uint128

func watchFiles(paths []string, publish func(loaded)) (*fileWatcher, loaded, error) {
	files, err := inventory.ReadFiles(paths...)
	if err != nil {
		return nil, loaded{}, err
	}
	inv, err := inventory.Combine(files...)
	if err != nil {
		return nil, loaded{}, err
	}
	sum := inventory.Fingerprint(files)
	w := &fileWatcher{publish: publish, seen: sum, parsed: sum, served: sum}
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
	w.infos, w.readAt = infos, time.Now()
	if w.seen != w.parsed {
		w.parsed, w.verdict = w.seen, w.load(files)
	}
	return w.verdict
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
