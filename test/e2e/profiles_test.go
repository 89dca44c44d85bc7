package e2e_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

func TestProfilesTakeTheAdminToken(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "--read-token", "reader", "--admin-token", "admin")
	get := func(token, path string) harness.Answer {
		answer, err := server.Try(http.MethodGet, "/debug/pprof/"+path, http.Header{"Authorization": {"Bearer " + token}}, nil)
		require.NoError(t, err)
		return answer
	}
	assert.Contains(t, get("admin", "goroutine?debug=1").Body, "goroutine profile")
	assert.Equal(t, http.StatusOK, get("admin", "profile?seconds=1").Status)
	assert.Equal(t, http.StatusForbidden, get("reader", "heap").Status)
	assert.Equal(t, http.StatusNotFound, get("admin", "cmdline").Status, "it holds the tokens")
}
