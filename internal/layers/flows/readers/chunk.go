package readers

import (
	"fmt"
	"sync"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/format"
	"github.com/svcmap/svcmap/internal/layers/flows/readers/row"
)

// chunkSize is small enough for a chunk to stay in a core's cache.
const chunkSize = 256 << 10

const pageSize = 4096

type buffer [pageSize + chunkSize + row.Slack]byte

var (
	buffers   = sync.Pool{New: func() any { return new(buffer) }}
	batches   = sync.Pool{New: func() any { return new(format.Batch) }}
	unpackers = sync.Pool{New: func() any { return new(unpacker) }}
)

func take[T any](pool *sync.Pool) *T {
	value, _ := pool.Get().(*T)
	return value
}

// chunk is a part of an input, and where it stands.
type chunk struct {
	input        string
	linesBefore  int64
	part         format.Part
	decompressed bool
}

// Decode implements flow.Chunk.
func (c *chunk) Decode(sink flow.Sink) error {
	out := take[format.Batch](&batches)
	defer batches.Put(out)
	out.Begin(c.input, c.linesBefore, sink)
	err := c.part(out)
	out.Flush()
	return named(c.input, err)
}

func named(input string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", input, err)
}
