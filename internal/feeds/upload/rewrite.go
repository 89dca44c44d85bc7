package upload

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

// asLines returns a feed of the records in the document that f holds, one on a line. It takes f over.
func (f *feed) asLines(ctx context.Context, options readers.Options, running *sync.WaitGroup) *feed {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { reader.CloseWithError(ctx.Err()) })
	running.Go(func() { writer.CloseWithError(readers.WriteLines(writer, f, options)) })
	return newFeed(ctx, running, func() (io.Reader, error) { return reader, nil })
}

// Read consumes the feed.
func (f *feed) Read(p []byte) (int, error) {
	for len(f.data) == 0 {
		block, more := <-f.blocks
		f.data = block
		f.ended = !more
		if f.ended {
			return 0, cmp.Or(f.failure, io.EOF)
		}
	}
	n := copy(p, f.data)
	f.data = f.data[n:]
	return n, nil
}
