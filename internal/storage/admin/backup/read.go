package backup

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/svcmap/svcmap/internal/storage/blobs"
	"github.com/svcmap/svcmap/messages"
	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/engines"
)

// oldestFormat is the first format of the store whose keys and values this build still reads.
const oldestFormat = 1

// Contents counts what a backup or a store holds. The bytes are those before compression.
type Contents struct {
	Entries    int64 `json:"entries"`
	EntryBytes int64 `json:"entry_bytes"`
	Blobs      int64 `json:"blobs"`
	BlobBytes  int64 `json:"blob_bytes"`
}

// Reader reads a backup once. Nothing that it passes on is damaged, but only the end shows that nothing is missing.
type Reader struct {
	ID    string
	Taken time.Time
	// Contents is what has been read so far.
	Contents
	frames frameReader
}

// Open reads the header.
func Open(in io.Reader) (*Reader, error) {
	r := &Reader{frames: frameReader{in: bufio.NewReaderSize(in, 256<<10)}}
	if err := r.frames.begin(); err != nil {
		return nil, err
	}
	record, err := r.next()
	header := record.GetHeader()
	switch {
	case err != nil:
		return nil, err
	case header == nil:
		return nil, fmt.Errorf("%w: it has no header", ErrDamaged)
	case header.StoreFormat < oldestFormat || header.StoreFormat > engines.FormatVersion:
		return nil, fmt.Errorf("%w: its store has format %d, and this build reads %d to %d",
			ErrVersion, header.StoreFormat, oldestFormat, engines.FormatVersion)
	}
	r.ID = header.Id
	r.Taken = time.UnixMilli(header.TakenUnixMs).UTC()
	return r, nil
}

func (r *Reader) next() (*messages.BackupRecord, error) {
	record, err := r.frames.read()
	if failure := record.GetFailure(); failure != "" {
		return nil, fmt.Errorf("%w, because the server failed: %s", ErrCutOff, failure)
	}
	return record, err
}

// Verify reads the rest, and returns nil if the backup is whole.
func (r *Reader) Verify() error {
	return r.each(func(string, sinks.Batch) error { return nil }, func(string, []byte) error { return nil })
}

// CopyTo writes the rest into a store and its blobs, and returns nil if the backup was whole.
func (r *Reader) CopyTo(ctx context.Context, store sinks.Store, files blobs.Store) error {
	return r.each(
		func(namespace string, batch sinks.Batch) error { return store.Write(ctx, namespace, batch) },
		func(name string, content []byte) error { return files.Put(ctx, name, content) },
	)
}

func (r *Reader) each(write func(string, sinks.Batch) error, put func(string, []byte) error) error {
	for {
		record, err := r.next()
		entries := record.GetEntries()
		blob := record.GetBlob()
		switch {
		case err != nil:
		case record.GetEnd() != nil:
			return r.frames.end()
		case entries != nil && len(entries.Keys) == len(entries.Values) && Holds(string(entries.Namespace)):
			err = write(string(entries.Namespace), r.batchOf(entries))
		case blob != nil && fs.ValidPath(blob.Name) && blob.Name != ".":
			r.Blobs++
			r.BlobBytes += int64(len(blob.Content))
			err = put(blob.Name, blob.Content)
		default:
			err = fmt.Errorf("%w: svcmap does not write such a record as ends at byte %d", ErrDamaged, r.frames.offset)
		}
		if err != nil {
			return err
		}
	}
}

func (r *Reader) batchOf(entries *messages.BackupEntries) sinks.Batch {
	batch := sinks.Batch{ID: string(entries.Id), Puts: make([]sinks.Entry, len(entries.Keys))}
	for i, key := range entries.Keys {
		batch.Puts[i] = sinks.Entry{Key: key, Value: entries.Values[i]}
		r.Entries++
		r.EntryBytes += int64(len(key) + len(entries.Values[i]))
	}
	return batch
}
