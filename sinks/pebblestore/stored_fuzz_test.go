package pebblestore

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzStored(f *testing.F) {
	f.Add([]byte("\x02abvalue"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if stored, err := parseStored(raw); err == nil {
			again, err := parseStored(appendStored(nil, stored))
			require.NoError(t, err)
			require.Equal(t, stored, again)
		}
	})
}
