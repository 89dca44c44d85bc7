package rollup

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzShelf(f *testing.F) {
	shelf := Shelf{Entries: []Entry{{Period: 7, Touched: 3, Held: Months, Cold: true}}, Heard: map[string]Runs{AnyFeed: {{From: 1, To: 5}}}}
	seed, err := shelf.Encode().MarshalVT()
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, stored []byte) {
		shelf, err := DecodeShelf(stored)
		if err != nil {
			return
		}
		stored, err = shelf.Encode().MarshalVT()
		require.NoError(t, err)
		again, err := DecodeShelf(stored)
		require.NoError(t, err)
		require.Equal(t, shelf, again)
	})
}
