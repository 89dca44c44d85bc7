package chunked

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzPieceKeysKeepTheOrderOfKeys(f *testing.F) {
	f.Add([]byte("a"), []byte("a\x00"), uint16(1), uint16(0))
	f.Fuzz(func(t *testing.T, a, b []byte, i, j uint16) {
		ofA := pieceKey(a, int(i))
		ofB := pieceKey(b, int(j))
		rangeOfA := piecesOf(a)
		if order := bytes.Compare(a, b); order != 0 {
			require.Equal(t, order, bytes.Compare(ofA, ofB))
		}
		require.Equal(t, bytes.Equal(a, b), bytes.Compare(rangeOfA.From, ofB) <= 0 && bytes.Compare(ofB, rangeOfA.To) < 0)
	})
}
