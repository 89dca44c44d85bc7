package pipeline

import (
	"context"
	"io"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/actors/source"
	"github.com/svcmap/svcmap/internal/flow"
	"github.com/svcmap/svcmap/internal/readers"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/summing"
)

// ReadFiles takes in whole files on all cores, with no position kept. Their bytes are copied to progress, which must be
// safe for concurrent use.
func (p *Pipeline) ReadFiles(ctx context.Context, files []readers.File, options readers.Options, progress io.Writer) (*servicemap.Records, error) {
	cores := runtime.GOMAXPROCS(0)
	group, ctx := errgroup.WithContext(ctx)
	chunks := make(chan flow.Chunk, 2*cores)
	group.Go(func() error {
		defer close(chunks)
		// Several at once, because one goroutine can only decompress so fast.
		splitters, ctx := errgroup.WithContext(ctx)
		splitters.SetLimit(cores)
		for _, file := range files {
			splitters.Go(func() error { return split(ctx, file, options, progress, chunks) })
		}
		return splitters.Wait()
	})
	var mutex sync.Mutex
	var tally summing.Tally
	for range cores {
		group.Go(func() error {
			return p.sum(ctx, chunks, func(records *servicemap.Records) {
				mutex.Lock()
				defer mutex.Unlock()
				tally.Add(records)
			})
		})
	}
	err := group.Wait()
	p.Source.Forget()
	return tally.Records(), err
}

func split(ctx context.Context, file readers.File, options readers.Options, progress io.Writer, chunks chan<- flow.Chunk) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	var r io.Reader = content
	if progress != nil {
		r = io.TeeReader(content, progress)
	}
	return readers.Split(file.Name, r, options, func(chunk flow.Chunk) error {
		select {
		case chunks <- chunk:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

func (p *Pipeline) sum(ctx context.Context, chunks <-chan flow.Chunk, account func(*servicemap.Records)) error {
	for more := true; more; {
		if err := p.Source.AwaitCredit(ctx); err != nil {
			return err
		}
		batch := p.Source.Begin(summing.Rules{Feed: "files"})
		more = false
		for chunk := range chunks {
			if err := chunk.Decode(batch); err != nil {
				return err
			}
			if more = batch.Rows() >= source.FullRows; more {
				break
			}
		}
		account(batch.Records())
		if err := batch.Commit(ctx, source.Claims{}); err != nil {
			return err
		}
	}
	return nil
}
