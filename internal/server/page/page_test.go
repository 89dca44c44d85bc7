package page

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
)

func built() fstest.MapFS {
	return fstest.MapFS{"dist/app.js": {Data: []byte("start()")}, "dist/app.css": {Data: []byte("p{}")}}
}

func get(t *testing.T, files fstest.MapFS) *httptest.ResponseRecorder {
	t.Helper()
	answer := httptest.NewRecorder()
	handler(open(files))(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, Path, nil))
	require.Equal(t, http.StatusOK, answer.Code)
	return answer
}

func TestWithoutTheBundleThePageSaysHowToGetIt(t *testing.T) {
	assert.Contains(t, get(t, nil).Body.String(), "<code>make</code>")
	_, err := open(fstest.MapFS{})
	assert.ErrorIs(t, err, ErrNotBuilt)
}

func TestOnlyTheBundleMayRun(t *testing.T) {
	answer := get(t, built())
	assert.Contains(t, answer.Body.String(), "<script>start()</script>")
	assert.Contains(t, answer.Header().Get("Content-Security-Policy"), "default-src 'none'; script-src 'sha256-")
}

func TestANameCannotEndTheData(t *testing.T) {
	bundle, err := open(built())
	require.NoError(t, err)
	var file strings.Builder
	require.NoError(t, bundle.WriteFile(&file, &servicemap.Map{Nodes: []servicemap.Node{{ID: "</script><!--"}}}))
	assert.Equal(t, 2, strings.Count(file.String(), "</script>"))
	assert.NotContains(t, file.String(), "<!--")
	assert.Contains(t, file.String(), "connect-src 'none'")
}

func TestLinks(t *testing.T) {
	links, err := ParseLinks([]string{` Error logs = HTTPS://logs.example/?q={"app":"{service}"}&team={property.owner}`})
	require.NoError(t, err)
	assert.Equal(t, []LinkTemplate{{"Error logs", `HTTPS://logs.example/?q={"app":"{service}"}&team={property.owner}`}}, links)
	for _, bad := range []string{
		"", "Logs", "=https://logs.example", "https://logs.example/?q=1", "Logs=javascript:alert(1)", "Logs=//logs.example",
		"Logs=https://{service}/", "Logs=https://logs.example{service}", "Logs=https://logs.example/{servce}",
	} {
		_, err := ParseLinks([]string{bad})
		assert.Error(t, err, bad)
	}
}
