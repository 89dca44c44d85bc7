package server

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzPeekKeys(f *testing.F) {
	for _, body := range []string{`{"to":"1h","To":{"a":[1]}}`, `{"a":`, `{1:2}`, `[{"a":1}]`, ``} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		request := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
		keys := peekKeys(request)
		left, err := io.ReadAll(request.Body)
		require.NoError(t, err)
		require.Equal(t, string(body), string(left))
		var object map[string]json.RawMessage
		if len(body) <= checkedBody && json.Unmarshal(body, &object) == nil {
			for key := range object {
				require.Contains(t, keys, strings.ToLower(key))
			}
		}
	})
}
