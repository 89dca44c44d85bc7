package api

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzPageToken(f *testing.F) {
	f.Add(`{"Question":7,"Span":{"From":1,"To":2},"Before":{"From":0,"To":1},"At":5,"Last":{}}`)
	f.Fuzz(func(t *testing.T, content string) {
		mark, err := parseToken(base64.RawURLEncoding.EncodeToString([]byte(content)), 7)
		if err != nil {
			require.ErrorContains(t, err, "page_token")
			return
		}
		again, err := parseToken(mark.token(), 7)
		require.NoError(t, err)
		require.Equal(t, mark, again)
		_, err = parseToken(mark.token(), 8)
		require.Error(t, err, "it fits another question")
	})
}
