package admin

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/storage/admin/backup"
)

func (f *fixture) post(path, body string) (status int, answer string, err error) {
	mux := http.NewServeMux()
	f.Register(humago.New(mux, huma.DefaultConfig("test", "1")))
	server := httptest.NewServer(mux)
	defer server.Close()
	response, err := server.Client().Post(server.URL+path, "application/json", strings.NewReader(body))
	require.NoError(f, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return response.StatusCode, string(content), err
}

func TestAFailedBackupCutsTheConnectionAndSaysWhy(t *testing.T) {
	f := newFixture(t, 0)
	require.NoError(t, f.engine.Close())
	_, stream, err := f.post(BackupPath, "")
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	_, err = backup.Open(strings.NewReader(stream))
	require.ErrorContains(t, err, "the store is closed")
}

func TestABadRequestToMigrateIsNotQuoted(t *testing.T) {
	for _, body := range []string{`{"target": "hunter2"}`, `{"target": ["hunter2"], "namespace": ["x"]}`, `{"target": ["hunter2"`, `{}`} {
		status, answer, err := newFixture(t, 0).post(MigrationPath, body)
		require.NoError(t, err)
		require.Equal(t, http.StatusBadRequest, status)
		require.NotContains(t, answer, "hunter2")
	}
}
