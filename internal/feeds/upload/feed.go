package upload

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

const (
	blockSize, blocksAhead = 256 << 10, 32
	// lingerTime is how long lines from a slow pipe wait for more.
	lingerTime = time.Second
)

// feed reads ahead of the sender, and lets it stop waiting for a pipe.
type feed struct {
	blocks <-chan []byte
	// failure is set before blocks is closed.
	failure error
	ended   bool
	// data is what has been read and not consumed.
	data, buffer []byte
	// hole counts the zeros that were passed over at the start. It is set before the first block is sent.
	hole int64
}

func newFeed(ctx context.Context, running *sync.WaitGroup, open func() (io.Reader, error)) *feed {
	blocks := make(chan []byte, blocksAhead)
	f := &feed{blocks: blocks}
	running.Go(func() {
		defer close(blocks)
		content, err := open()
		if holed, is := content.(*afterHole); is {
			f.hole = holed.size
		}
		for buffer := make([]byte, blockSize); err == nil; {
			var n int
			n, err = content.Read(buffer)
			select {
			case blocks <- bytes.Clone(buffer[:n]):
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		if !errors.Is(err, io.EOF) {
			f.failure = err
		}
	})
	return f
}

// feedOf returns a feed of content that has been read. It never changes that.
func feedOf(content []byte) *feed {
	blocks := make(chan []byte)
	close(blocks)
	return &feed{blocks: blocks, data: content, ended: true}
}

// fill reads until data has the size, the input ends, or lingerTime passes.
func (f *feed) fill(ctx context.Context, size int) error {
	if len(f.data) >= size || f.ended {
		return nil
	}
	f.data = append(f.buffer[:0], f.data...)
	defer func() { f.buffer = f.data }()
	for linger := time.After(lingerTime); len(f.data) < size && !f.ended; {
		select {
		case block, more := <-f.blocks:
			f.data = append(f.data, block...)
			f.ended = !more
		case <-linger:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// failed returns why the input ended early, if it has.
func (f *feed) failed() error {
	if !f.ended {
		return nil
	}
	return f.failure
}

// wholeLines returns the lines that end within size bytes, or else the first line if it has ended.
func wholeLines(data []byte, size int) []byte {
	if end := bytes.LastIndexByte(data[:min(len(data), size)], '\n'); end >= 0 {
		return data[:end+1]
	}
	return data[:bytes.IndexByte(data, '\n')+1]
}
