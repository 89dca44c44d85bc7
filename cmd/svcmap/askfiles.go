package main

import (
	"context"
	"errors"
	"net/url"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
	"github.com/svcmap/svcmap/internal/query"
	"github.com/svcmap/svcmap/internal/render"
	"github.com/svcmap/svcmap/internal/server/api"
	"github.com/svcmap/svcmap/internal/server/oneshot"
	"github.com/svcmap/svcmap/internal/servicemap"
)

// fileFlags says which files to read, and how, where there is no server.
type fileFlags struct {
	paths       []string
	inventories []string
	input       inputFlags
	mappings    mappingFlags
}

func (f *fileFlags) add(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.inventories, "inventory", nil, "`file` that says who holds which address; repeatable")
	f.input.add(flags)
	f.mappings.add(flags)
}

// job fails for wrong usage. Its files are not yet listed.
func (f *fileFlags) job() (job oneshot.Job, err error) {
	job.Inventories = f.inventories
	if job.Options, err = f.input.options(); err != nil {
		return job, err
	}
	job.Mappings, err = f.mappings.table()
	return job, err
}

// read fails if the files hold nothing of use.
func (f *fileFlags) read(ctx context.Context, job oneshot.Job, ask oneshot.Question) (records *servicemap.Records, err error) {
	if job.Files, err = readers.Files(f.paths); err != nil {
		return nil, err
	}
	var finish func()
	job.Progress, finish = progressBar(job.Files)
	records, err = oneshot.Ask(ctx, job, ask)
	finish()
	if records != nil && records.Accepted == 0 {
		render.Records(os.Stderr, records)
		return nil, errors.New("the input holds no usable record")
	}
	return records, err
}

// askFiles answers from the files of --input.
func (q question) askFiles(ctx context.Context, files *fileFlags, values url.Values) (whole api.Answer, err error) {
	answer, err := q.OfFiles(values, time.Now())
	if err != nil {
		return nil, err
	}
	job, err := files.job()
	if err != nil {
		return nil, err
	}
	records, err := files.read(ctx, job, func(engine *query.Engine) (err error) {
		whole, err = answer(ctx, engine)
		return err
	})
	if err != nil {
		return nil, failed(err)
	}
	render.Records(os.Stderr, records)
	whole.Standing().Freshness = nil
	return whole, nil
}
