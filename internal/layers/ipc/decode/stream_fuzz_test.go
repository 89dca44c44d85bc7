package decode_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/ipc/decode"
)

func FuzzStreamInAnyBlocks(f *testing.F) {
	f.Add([]byte("\uFEFFid: 1\r\nretry: 70\rdata: a\ndata:b\r\n\r\n: c\nevent: ping\ndata: d\n\ndata"), uint8(2))
	f.Fuzz(func(t *testing.T, input []byte, size uint8) {
		read := func(size int) (seen []any) {
			var stream decode.Stream
			for block := range slices.Chunk(input, size) {
				stream.Feed(block, func(data []byte, err error) { seen = append(seen, string(data), err) })
			}
			return append(seen, stream.ID, stream.Retry)
		}
		require.Equal(t, read(len(input)+1), read(int(size)+1))
	})
}
