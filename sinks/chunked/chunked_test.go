package chunked

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/sinks"
	"github.com/svcmap/svcmap/sinks/conformance"
	"github.com/svcmap/svcmap/sinks/memory"
)

func TestConformance(t *testing.T) { conformance.Run(t, New(memory.New())) }

func stored(t *testing.T, inner sinks.Store) []sinks.Entry {
	page, err := inner.Scan(t.Context(), "n", "", sinks.Range{}, 1000)
	require.NoError(t, err)
	return page.Entries
}

func TestNoStalePieces(t *testing.T) {
	key := []byte("k\x00")
	large := sinks.Entry{Key: key, Value: conformance.Noise(0, 1<<20)}
	small := sinks.Entry{Key: key, Value: []byte("v")}
	for name, test := range map[string]struct {
		batch sinks.Batch
		left  int
	}{
		"the same":           {sinks.Batch{Puts: []sinks.Entry{large}}, 6},
		"shorter":            {sinks.Batch{Puts: []sinks.Entry{{Key: key, Value: large.Value[:20_000]}}}, 2},
		"small":              {sinks.Batch{Puts: []sinks.Entry{small}}, 1},
		"large, then small":  {sinks.Batch{Puts: []sinks.Entry{large, small}}, 1},
		"key deleted":        {sinks.Batch{Deletes: []sinks.Range{sinks.Only(key)}}, 0},
		"prefix deleted":     {sinks.Batch{Deletes: []sinks.Range{sinks.Prefix(key[:1])}}, 0},
		"everything deleted": {sinks.Batch{Deletes: []sinks.Range{{}}}, 0},
		"neighbour deleted":  {sinks.Batch{Deletes: []sinks.Range{sinks.Only(key[:1])}}, 6},
	} {
		inner := memory.New()
		require.NoError(t, New(inner).Write(t.Context(), "n", sinks.Batch{Puts: []sinks.Entry{large}}, test.batch))
		entries := stored(t, inner)
		require.Equal(t, test.left, len(entries), name)
		for _, entry := range entries {
			require.LessOrEqual(t, len(entry.Value), 256<<10)
		}
	}
}

func TestCompressesOnlyWhereItPays(t *testing.T) {
	require.Less(t, len(packPiece(bytes.Repeat([]byte("edge"), 10_000))), 1000)
	require.Equal(t, 40_001, len(packPiece(conformance.Noise(0, 40_000))))
}

func TestDamageIsAnError(t *testing.T) {
	inner := memory.New()
	key := []byte("k")
	store := New(inner)
	require.NoError(t, store.Write(t.Context(), "n", sinks.Batch{Puts: []sinks.Entry{{Key: key, Value: conformance.Noise(0, 40_000)}}}))
	for _, damage := range []sinks.Batch{
		{Puts: []sinks.Entry{{Key: pieceKey(key, 0), Value: packPiece(conformance.Noise(1, 40_000))}}},
		{Deletes: []sinks.Range{piecesOf(key)}},
	} {
		require.NoError(t, inner.Write(t.Context(), "n", damage))
		_, err := store.Get(t.Context(), "n", "", key)
		require.ErrorIs(t, err, ErrDamaged)
	}
}

func FuzzAssemble(f *testing.F) {
	value := bytes.Repeat([]byte("edge"), 5000)
	head := headOf(value)
	f.Add(packPiece(value))
	f.Fuzz(func(t *testing.T, piece []byte) {
		if got, err := assemble(head, [][]byte{piece}); err == nil {
			require.Equal(t, value, got)
		}
	})
}
