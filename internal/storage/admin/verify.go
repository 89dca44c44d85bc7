package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/svcmap/svcmap/internal/graph/calls"
	"github.com/svcmap/svcmap/internal/storage/admin/backup"
	"github.com/svcmap/svcmap/internal/storage/archive"
	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/internal/storage/layout"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
)

const maxProblems, parquetSuffix = 100, ".parquet"

// StoreCheck is what reading the whole of a live store found.
type StoreCheck struct {
	backup.Contents
	// Problems names what could not be read, up to a hundred.
	Problems []string `json:"problems"`
}

func (v *StoreCheck) note(what string, err error) {
	if err != nil && len(v.Problems) < maxProblems {
		v.Problems = append(v.Problems, fmt.Sprintf("%s: %v", what, err))
	}
}

// Verify reads every value and every blob, which checks each checksum on the way, and looks for the cold
// files and span files that the store counts on.
func (a *Admin) Verify(ctx context.Context) (*StoreCheck, error) {
	verdict := &StoreCheck{Problems: []string{}}
	spaces, err := a.config.Store.Router.Spaces(ctx)
	if err != nil {
		return nil, err
	}
	names, err := a.files.List(ctx, "", backup.AfterAllNames)
	if err != nil {
		return nil, err
	}
	for _, space := range spaces {
		if backup.Holds(space.Namespace) {
			verdict.note(fmt.Sprintf("namespace %s, id %s", space.Namespace, space.ID), a.verifySpace(ctx, space, names, verdict))
		}
	}
	for _, name := range names {
		verdict.note("blob "+name, a.verifyBlob(ctx, name, verdict))
	}
	verdict.note("span files", a.verifySpanFiles(ctx, verdict))
	return verdict, ctx.Err()
}

func (a *Admin) verifySpanFiles(ctx context.Context, verdict *StoreCheck) error {
	ledger := &messages.Ledger{}
	if err := layout.Ledger().Read(ctx, a.config.Store, ledger); err != nil {
		return err
	}
	spans := &archive.Archive{Store: a.config.Store, Blobs: a.files, Shards: layout.Stage(calls.Trace).Lanes(int(ledger.Shards))}
	gaps, err := spans.Gaps(ctx)
	for _, gap := range gaps {
		verdict.note("blobs in "+gap.Folder, fmt.Errorf("the file of %d spans is missing; is --blobs right?", gap.Spans))
	}
	return err
}

func (a *Admin) verifySpace(ctx context.Context, space sinks.Space, files []string, verdict *StoreCheck) error {
	for entry, err := range sinks.All(ctx, a.config.Store, space.Namespace, space.ID, sinks.Range{}) {
		if err != nil {
			return err
		}
		verdict.Entries++
		verdict.EntryBytes += int64(len(entry.Key) + len(entry.Value))
		if !bytes.HasPrefix(entry.Value, []byte(cold+"/")) || !bytes.HasSuffix(entry.Value, []byte(parquetSuffix)) {
			continue
		}
		if _, listed := slices.BinarySearch(files, string(entry.Value)); !listed {
			verdict.note("blob "+string(entry.Value), a.verifyReference(ctx, space, entry))
		}
	}
	return nil
}

// verifyReference looks twice, since a file may have been added or replaced after the listing.
func (a *Admin) verifyReference(ctx context.Context, space sinks.Space, reference sinks.Entry) error {
	if _, err := a.files.Get(ctx, string(reference.Value)); !errors.Is(err, blobs.ErrNotFound) {
		return err
	}
	now, err := a.config.Store.Get(ctx, space.Namespace, space.ID, reference.Key)
	if err == nil && bytes.Equal(now[0], reference.Value) {
		return errors.New("the store refers to it, but it is missing; is --blobs right?")
	}
	return err
}

func (a *Admin) verifyBlob(ctx context.Context, name string, verdict *StoreCheck) error {
	content, err := a.files.Get(ctx, name)
	if errors.Is(err, blobs.ErrNotFound) {
		return nil // It has expired since it was listed.
	}
	verdict.Blobs++
	verdict.BlobBytes += int64(len(content))
	if err != nil || !strings.HasSuffix(name, parquetSuffix) {
		return err
	}
	return readParquet(content)
}

// readParquet decodes every page.
func readParquet(content []byte) (err error) {
	defer blobs.CatchBadParquet(&err)
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return err
	}
	for _, group := range file.RowGroups() {
		for _, column := range group.ColumnChunks() {
			if err := readPages(column.Pages()); err != nil {
				return err
			}
		}
	}
	return nil
}

func readPages(pages parquet.Pages) error {
	defer pages.Close()
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		parquet.Release(page)
	}
}
