package pipeline

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/internal/feeds/source"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/layers/flows/summing"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const filesFeed = "files"

// ReadFiles takes in whole files on all cores, with no position kept. Their bytes are copied to progress, which must be
// safe for concurrent use.
func (p *Pipeline) ReadFiles(ctx context.Context, files []readers.File, options readers.Options, progress io.Writer) (*servicemap.Records, error) {
	defer p.Source.Forget()
	var mutex sync.Mutex
	var tally summing.Tally
	account := func(records *servicemap.Records) {
		mutex.Lock()
		defer mutex.Unlock()
		tally.Add(records)
	}
	group, ctx := errgroup.WithContext(ctx)
	options.Others = p.Source.Layers
	options.Divert = func(name, format string, content io.Reader) error {
		shares, ctx := errgroup.WithContext(ctx)
		for _, share := range p.Source.Layers.Share(format, content, runtime.GOMAXPROCS(0)/len(files)) {
			shares.Go(func() error { return p.readOther(ctx, name, format, share, account) })
		}
		return shares.Wait()
	}
	chunks := readers.NewQueue(files, options, progress)
	defer chunks.Close()
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error { return p.sum(ctx, chunks.Worker(), account) })
	}
	err := group.Wait()
	return tally.Records(), err
}

// readOther takes in a file of another layer, in as many segments as it needs.
func (p *Pipeline) readOther(ctx context.Context, name, format string, content io.Reader, account func(*servicemap.Records)) error {
	intakes := p.Source.Intakes(summing.Rules{Feed: filesFeed})
	commit := func() error {
		encoded, err := intakes.Drain()
		if err != nil {
			return err
		}
		account(encoded.Records)
		if err := p.Source.Commit(ctx, encoded, source.Claims{}); err != nil {
			return err
		}
		return p.Source.AwaitCredit(ctx)
	}
	err := intakes.Read(name, format, content, func() error {
		if intakes.Size() < source.FullBytes {
			return ctx.Err()
		}
		return commit()
	})
	if err != nil {
		return err
	}
	return commit()
}

func (p *Pipeline) sum(ctx context.Context, chunks *readers.Worker, account func(*servicemap.Records)) error {
	for more := true; more; {
		if err := p.Source.AwaitCredit(ctx); err != nil {
			return err
		}
		batch := p.Source.Begin(summing.Rules{Feed: filesFeed, Bulk: true})
		for more && batch.Rows() < source.FullRows && ctx.Err() == nil {
			var err error
			if more, err = chunks.DecodeNext(ctx, batch); err != nil {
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
