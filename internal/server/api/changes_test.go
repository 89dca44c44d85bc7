package api_test

import (
	"bufio"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/server/api"
)

// follow returns a function that reads up to the next event of a name, and returns its data.
func follow(s *server) func(name string) string {
	response, err := (&http.Client{Timeout: time.Minute}).Get(s.url + "/v1/changes")
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	return func(name string) string {
		for found := false; !found && lines.Scan(); {
			found = lines.Text() == "event: "+name
		}
		require.True(s.t, lines.Scan(), "no event %s: %v", name, lines.Err())
		return strings.TrimPrefix(lines.Text(), "data: ")
	}
}

func TestChanges(t *testing.T) {
	s := shop(t, api.Limits{})
	next := follow(s)
	assert.Contains(t, next("freshness"), `"as_of":"2026-01-01T10:59:00Z"`)
	other := follow(s)
	other("freshness")

	s.ingest("files", call(58, mail, web, 1))
	assert.JSONEq(t, `{"source":"mail","target":"web"}`, next("edge_added"))
	assert.JSONEq(t, `{"source":"mail","target":"web"}`, other("edge_added"))

	s.editInventory(strings.Replace(inventory, "database,data", "database,storage", 1))
	assert.Contains(t, next("properties_changed"), `"changes":[{"name":"owner","before":["data"],"after":["storage"]}]`)

	s.setClock(minute(66))
	assert.JSONEq(t, `{"source":"..","target":"mail"}`, next("edge_removed"))
}
