package wire_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/svcmap/svcmap/internal/base/wire"
)

// Both ways of walking find the fields that the library finds, and stop where it does.
func FuzzWalk(f *testing.F) {
	for _, seed := range []string{
		"\x0a\x02ab\x10\x96\x01\x19abcdefgh\x25abcd", "\x0a\x05ab", "\x02\x00", "\x0b\x08\x01\x0c\xc2\x3e\x01\xff", "\x0f",
		"\x0a\x01k\x12\x02ab",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		if first, second, found := wire.ShortPair(message); found {
			pair := protowire.AppendBytes([]byte{1<<3 | wire.Sized}, first)
			require.Equal(t, message, protowire.AppendBytes(append(pair, 2<<3|wire.Sized), second))
		}
		fields := wire.Fields{Rest: message}
		for len(message) > 0 {
			number, kind, size := protowire.ConsumeField(message)
			tag, value, rest := wire.Next(message)
			if size < 0 || !number.IsValid() {
				require.Zero(t, tag)
				require.False(t, fields.Next())
				require.ErrorIs(t, fields.Err, wire.ErrDamaged)
				return
			}
			require.Equal(t, protowire.EncodeTag(number, kind), tag)
			require.Equal(t, message[size:], rest)
			require.True(t, fields.Next())
			require.Equal(t, number, fields.Number)
			switch kind {
			case wire.Varint:
				require.Equal(t, wire.Number(value), fields.Scalar)
			case wire.Sized:
				require.Equal(t, value, fields.Bytes)
			}
			message = rest
		}
		require.False(t, fields.Next())
		require.NoError(t, fields.Err)
	})
}
