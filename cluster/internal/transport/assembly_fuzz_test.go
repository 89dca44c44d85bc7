package transport

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/messages"
)

func FuzzAssembly(f *testing.F) {
	f.Add([]byte("ab"), []byte("cde"), uint16(5), uint16(2))
	f.Fuzz(func(t *testing.T, first, second []byte, size, offset uint16) {
		var a assembly
		want := string(first)
		complete, err := a.add(&messages.Envelope{Size: uint64(size), Chunk: first})
		if err == nil && !complete {
			want += string(second)
			complete, err = a.add(&messages.Envelope{Size: uint64(size), Offset: uint64(offset), Chunk: second})
			require.Equal(t, int(offset) == len(first) && len(want) <= int(size), err == nil)
		}
		if err == nil {
			require.Equal(t, want, string(a.payload))
			require.Equal(t, len(want) == int(size), complete)
		}
	})
}
