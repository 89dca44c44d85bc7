package readers

import (
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/svcmap/svcmap/internal/flow"
)

// Queue shares files among workers. Each takes a file of its own while any is left, and then helps with the others'.
// A worker reads the chunks that it decodes, because handing a buffer to another core costs more than parsing it.
type Queue struct {
	options  Options
	progress io.Writer

	mutex   sync.Mutex
	waiting []File
	open    []*stream
	turn    int
}

type stream struct {
	mutex sync.Mutex
	next  func() (flow.Chunk, bool)
	stop  func()
	err   error
}

// NewQueue opens nothing yet. Progress may be nil; otherwise it gets a copy of all bytes, from several goroutines.
func NewQueue(files []File, options Options, progress io.Writer) *Queue {
	return &Queue{waiting: files, options: options, progress: progress}
}

// Close closes the files that are still open, once no worker is running.
func (q *Queue) Close() {
	for _, s := range q.open {
		s.stop()
	}
}

// Worker takes chunks from a queue, for one goroutine.
type Worker struct {
	queue   *Queue
	current *stream
}

// Worker returns a new worker.
func (q *Queue) Worker() *Worker { return &Worker{queue: q} }

// DecodeNext gives one chunk to the sink, and reports whether there may be more.
func (w *Worker) DecodeNext(sink flow.Sink) (more bool, err error) {
	for {
		if s := w.current; s != nil {
			s.mutex.Lock()
			chunk, ok := s.next()
			s.mutex.Unlock()
			if ok {
				return true, chunk.Decode(sink)
			}
			if s.err != nil {
				return false, s.err
			}
		}
		if w.current = w.queue.after(w.current); w.current == nil {
			return false, nil
		}
	}
}

func (q *Queue) after(finished *stream) *stream {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.open = slices.DeleteFunc(q.open, func(s *stream) bool { return s == finished })
	if len(q.waiting) > 0 {
		q.open, q.waiting = append(q.open, q.start(q.waiting[0])), q.waiting[1:]
		return q.open[len(q.open)-1]
	}
	if len(q.open) == 0 {
		return nil
	}
	q.turn++
	return q.open[q.turn%len(q.open)]
}

func (q *Queue) start(file File) *stream {
	s := &stream{}
	s.next, s.stop = iter.Pull(func(yield func(flow.Chunk) bool) {
		s.err = q.split(file, func(chunk flow.Chunk) error {
			if !yield(chunk) {
				return io.ErrClosedPipe
			}
			return nil
		})
	})
	return s
}

func (q *Queue) split(file File, yield func(flow.Chunk) error) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	if q.progress == nil {
		return Split(file.Name, content, q.options, yield)
	}
	return Split(file.Name, io.TeeReader(content, q.progress), q.options, yield)
}
