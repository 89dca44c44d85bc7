package pipeline

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/actors/source"
	"github.com/svcmap/svcmap/internal/readers"
	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/internal/summing"
)

// ReadFiles takes in whole files on all cores, with no position kept. Their bytes are copied to progress, which must be
// safe for concurrent use.
func (p *Pipeline) ReadFiles(ctx context.Context, files []readers.File, options readers.Options, progress io.Writer) (*servicemap.Records, error) {
	chunks := readers.NewQueue(files, options, progress)
	defer chunks.Close()
	defer p.Source.Forget()
	var mutex sync.Mutex
	var tally summing.Tally
	group, ctx := errgroup.WithContext(ctx)
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			return p.sum(ctx, chunks.Worker(), func(records *servicemap.Records) {
				mutex.Lock()
				defer mutex.Unlock()
				tally.Add(records)
			})
		})
	}
	err := group.Wait()
	return tally.Records(), err
}

func (p *Pipeline) sum(ctx context.Context, chunks *readers.Worker, account func(*servicemap.Records)) error {
	for more := true; more; {
		if err := p.Source.AwaitCredit(ctx); err != nil {
			return err
		}
		batch := p.Source.Begin(summing.Rules{Feed: "files"})
		for more && batch.Rows() < source.FullRows && ctx.Err() == nil {
			var err error
			if more, err = chunks.DecodeNext(batch); err != nil {
				return err
			}
		}
		account(batch.Records())
		if err := batch.Commit(ctx, source.Claims{}); err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
	}
	return nil
}
