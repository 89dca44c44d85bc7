package readers_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

type sharedCounter struct{ atomic.Int64 }

func (c *sharedCounter) Accept(records []flow.Record) { c.Add(int64(len(records))) }

func (c *sharedCounter) Skip(flow.Skip) {}

func countWith(t *testing.T, workers int, contents ...[]byte) (int64, error) {
	folder := t.TempDir()
	for i, content := range contents {
		require.NoError(t, os.WriteFile(filepath.Join(folder, string(rune('a'+i))), content, 0o600))
	}
	files, err := readers.Files([]string{folder})
	require.NoError(t, err)
	queue := readers.NewQueue(files, readers.Options{}, nil)
	defer queue.Close()
	var records sharedCounter
	group, ctx := errgroup.WithContext(t.Context())
	for range workers {
		group.Go(func() (err error) {
			for worker, more := queue.Worker(), true; more; {
				more, err = worker.DecodeNext(ctx, &records)
			}
			return err
		})
	}
	err = group.Wait()
	return records.Load(), err
}

func TestWorkersReadEachRecordOnce(t *testing.T) {
	const lines = 20_000
	plain := []byte(header + "\n" + strings.Repeat(line+"\n", lines))
	packed := gzipped(t, plain)
	for workers := 1; workers <= 5; workers++ {
		count, err := countWith(t, workers, plain, packed, nil, packed)
		require.NoError(t, err)
		require.EqualValues(t, 3*lines, count)

		_, err = countWith(t, workers, packed[:len(packed)-20])
		require.ErrorIs(t, err, readers.ErrTruncated)
	}
}
