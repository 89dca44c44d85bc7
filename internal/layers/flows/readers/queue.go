package readers

import (
	"context"
	"io"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
)

// Queue shares files among workers. Each takes a file of its own while any is left, and then helps with the others'.
// Helpers take turns to read a chunk and decode it. But decompressing takes longer than all the rest and cannot be
// shared, so there one helper does nothing else, and the file's first worker decodes all of it.
type Queue struct {
	options  Options
	progress io.Writer

	mutex   sync.Mutex
	waiting []File
	// open holds the streams that can be helped with, and running all that have not ended.
	open    []*stream
	running map[*stream]struct{}
	turn    int
}

type stream struct {
	mutex sync.Mutex
	next  func() (flow.Chunk, bool)
	stop  func()
	err   error
	// ahead is set once a helper decompresses.
	ahead chan flow.Chunk
}

const chunksAhead = 32

// NewQueue opens nothing yet. Progress may be nil; otherwise it gets a copy of all bytes, from several goroutines.
func NewQueue(files []File, options Options, progress io.Writer) *Queue {
	return &Queue{waiting: files, options: options, progress: progress, running: map[*stream]struct{}{}}
}

// Close closes the files that are still open, once no worker is running.
func (q *Queue) Close() {
	for _, s := range slices.Collect(maps.Keys(q.running)) {
		s.stop()
	}
}

// Worker takes chunks from a queue, for one goroutine.
type Worker struct {
	queue   *Queue
	current *stream
	helping bool
}

// Worker returns a new worker.
func (q *Queue) Worker() *Worker { return &Worker{queue: q} }

// DecodeNext gives one chunk to the sink, and reports whether there may be more. The context must end if any worker
// stops before it is told that there is no more.
func (w *Worker) DecodeNext(ctx context.Context, sink flow.Sink) (more bool, err error) {
	for {
		if s := w.current; s != nil {
			chunk, err := w.take(ctx, s)
			if err != nil {
				return false, err
			}
			if chunk != nil {
				return true, chunk.Decode(sink)
			}
		}
		if w.current, w.helping = w.queue.after(w.current); w.current == nil {
			return false, nil
		}
	}
}

// take returns nil once the stream has nothing more for this worker.
func (w *Worker) take(ctx context.Context, s *stream) (flow.Chunk, error) {
	s.mutex.Lock()
	if ahead := s.ahead; ahead != nil {
		s.mutex.Unlock()
		if w.helping {
			return nil, nil
		}
		return <-ahead, nil
	}
	next, _ := s.next()
	if next == nil {
		defer s.mutex.Unlock()
		return nil, s.err
	}
	if part, _ := next.(*chunk); !w.helping || part == nil || !part.decompressed {
		s.mutex.Unlock()
		return next, nil
	}
	s.ahead = make(chan flow.Chunk, chunksAhead)
	s.mutex.Unlock()
	defer close(s.ahead)
	for ; next != nil; next, _ = s.next() {
		select {
		case s.ahead <- next:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, s.err
}

func (q *Queue) after(finished *stream) (next *stream, helping bool) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.open = slices.DeleteFunc(q.open, func(s *stream) bool { return s == finished })
	if len(q.waiting) > 0 {
		q.open = append(q.open, q.start(q.waiting[0]))
		q.waiting = q.waiting[1:]
		return q.open[len(q.open)-1], false
	}
	if len(q.open) == 0 {
		return nil, false
	}
	q.turn++
	return q.open[q.turn%len(q.open)], true
}

func (q *Queue) start(file File) *stream {
	s := &stream{}
	q.running[s] = struct{}{}
	s.next, s.stop = iter.Pull(func(yield func(flow.Chunk) bool) {
		defer q.forget(s)
		s.err = q.split(file, func(chunk flow.Chunk) error {
			if !yield(chunk) {
				return io.ErrClosedPipe
			}
			return nil
		})
	})
	return s
}

func (q *Queue) forget(s *stream) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	delete(q.running, s)
}

func (q *Queue) split(file File, yield func(flow.Chunk) error) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	var from io.Reader = content
	if q.progress != nil {
		from = io.TeeReader(content, q.progress)
	}
	err = Split(file.Name, from, q.options, yield)
	if skip, stray := file.Stray(err); stray {
		return yield(skipped(skip))
	}
	return err
}

// skipped is a chunk that holds no record.
type skipped flow.Skip

func (s skipped) Decode(sink flow.Sink) error {
	sink.Skip(flow.Skip(s))
	return nil
}
