package archive

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/traces"
)

func spanFile(t testing.TB) []byte {
	var set traces.Set
	shape := set.Shapes.Add(traces.Shape{Kind: traces.Client})
	file, err := encode(&set.Shapes, []traces.Span{{ID: 1, Start: 5, Shape: shape}, {ID: 2, Parent: 1, Start: 6, Shape: shape}})
	require.NoError(t, err)
	return file
}

func checkAnyFile(t *testing.T, content []byte) {
	var read traces.Set
	if rows, err := decode(content, &read, nil); err == nil {
		require.Len(t, read.Spans, rows)
	}
}

// The files lie in the operator's bucket, where anything can happen to them.
func FuzzSpanFile(f *testing.F) {
	f.Add(spanFile(f))
	f.Fuzz(checkAnyFile)
}

func TestAFlippedBitGivesAllRowsOrAnError(t *testing.T) {
	file := spanFile(t)
	for i := 0; i < len(file); i += 1 + i/100 { // all of it would take seconds
		file[i] ^= 1 << (i % 3)
		checkAnyFile(t, file)
		file[i] ^= 1 << (i % 3)
	}
}
