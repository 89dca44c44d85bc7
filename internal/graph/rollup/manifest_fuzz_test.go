package rollup

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzManifest(f *testing.F) {
	manifest := Manifest{Entries: []Entry{{Period: 7, Touched: 3, Held: Months, Cold: true}}, Heard: map[string]Runs{AnyFeed: {{From: 1, To: 5}}}}
	seed, err := manifest.Encode().MarshalVT()
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, stored []byte) {
		manifest, err := DecodeManifest(stored)
		if err != nil {
			return
		}
		stored, err = manifest.Encode().MarshalVT()
		require.NoError(t, err)
		again, err := DecodeManifest(stored)
		require.NoError(t, err)
		require.Equal(t, manifest, again)
	})
}
