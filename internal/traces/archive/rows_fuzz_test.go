package archive

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/traces"
)

// The files lie in the operator's bucket, where anything can happen to them.
func FuzzSpanFile(f *testing.F) {
	var set traces.Set
	shape := set.Shapes.Add(traces.Shape{Kind: traces.Client})
	seed, err := encode(&set.Shapes, []traces.Span{{ID: 1, Start: 5, Shape: shape}, {ID: 2, Parent: 1, Start: 6, Shape: shape}})
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, content []byte) {
		var read traces.Set
		if rows, err := decode(content, &read, nil); err == nil {
			require.Len(t, read.Spans, rows)
		}
	})
}
