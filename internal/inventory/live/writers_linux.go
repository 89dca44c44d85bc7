package live

import (
	"encoding/binary"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"
)

// writers knows which files have been written to, and not closed since. It sees only the writers on this machine.
type writers struct {
	// inotify is negative if the system has none to spare. Then no writer is ever seen.
	inotify int
	open    map[entry]bool
}

// entry is a name in a watched folder. Folders are watched so that a new file's first write is not missed.
type entry struct {
	folder int
	name   string
}

func newWriters(paths []string) *writers {
	w := &writers{inotify: -1, open: map[entry]bool{}}
	if len(paths) == 0 {
		return w
	}
	inotify, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return w
	}
	w.inotify = inotify
	runtime.AddCleanup(w, func(inotify int) { _ = unix.Close(inotify) }, inotify)
	for _, path := range paths {
		w.watch(path)
	}
	return w
}

// watch may be repeated, and must be, since a link may come to lead elsewhere.
func (w *writers) watch(path string) entry {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	const events = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_MOVED_TO | unix.IN_DELETE | unix.IN_EXCL_UNLINK
	folder, _ := unix.InotifyAddWatch(w.inotify, filepath.Dir(path), events) // after a failure, no event matches
	return entry{folder, filepath.Base(path)}
}

// busy returns the paths that a writer has not finished with.
func (w *writers) busy(paths []string) map[string]bool {
	w.readEvents()
	busy := map[string]bool{}
	stillOpen := map[entry]bool{} // without the folders' other files
	for _, path := range paths {
		if file := w.watch(path); w.open[file] {
			busy[path] = true
			stillOpen[file] = true
		}
	}
	w.open = stillOpen
	return busy
}

func (w *writers) readEvents() {
	buffer := make([]byte, 4096)
	for {
		size, err := unix.Read(w.inotify, buffer)
		if err != nil || size == 0 {
			return
		}
		for events := buffer[:size]; len(events) > 0; {
			var event unix.InotifyEvent
			header, err := binary.Decode(events, binary.NativeEndian, &event)
			if err != nil {
				return
			}
			end := header + int(event.Len)
			w.note(entry{int(event.Wd), unix.ByteSliceToString(events[header:end])}, event.Mask)
			events = events[end:]
		}
	}
}

func (w *writers) note(file entry, mask uint32) {
	switch {
	case mask&unix.IN_Q_OVERFLOW != 0: // a close may have been lost
		clear(w.open)
	case mask&unix.IN_MODIFY != 0:
		w.open[file] = true
	default:
		delete(w.open, file)
	}
}
