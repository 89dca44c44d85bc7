package blocks

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func coldFile(t testing.TB) []byte {
	var content bytes.Buffer
	require.NoError(t, file{"a": []byte("1"), "b": []byte("2")}.encode(&content))
	return content.Bytes()
}

func FuzzColdFile(f *testing.F) {
	f.Add(coldFile(f))
	f.Fuzz(func(t *testing.T, content []byte) {
		values, err := decodeFile(content)
		require.NotEqual(t, err == nil, values == nil)
	})
}

func TestAFlippedBitGivesNoWrongValue(t *testing.T) {
	content := coldFile(t)
	for i := range 8 * len(content) {
		content[i/8] ^= 1 << (i % 8)
		if values, err := decodeFile(content); err == nil {
			require.Equal(t, file{"a": []byte("1"), "b": []byte("2")}, values, "bit %d", i)
		}
		content[i/8] ^= 1 << (i % 8)
	}
}
