package decide

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzFactsAreReadBackOrRefused(f *testing.F) {
	withText := fact{key: key{a: 1, b: 2, node: 3, tag: 4, lane: 5}, value: 6, windows: only(71), answer: 7}
	withText.setText("detail", "told")
	packed := appendFact(appendFact(nil, 8, &withText), 9, &fact{})
	f.Add(packed)
	f.Add(packed[:factBytes+3])
	f.Fuzz(func(t *testing.T, packed []byte) {
		_ = unpack(packed, func(subject uint64, read *fact) {
			require.NoError(t, unpack(appendFact(nil, subject, read), func(again uint64, reread *fact) {
				require.Equal(t, subject, again)
				require.Equal(t, read, reread)
			}))
		})
	})
}
