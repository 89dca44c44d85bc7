package e2e_test

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

func TestHalfAnInventoryNamesNothing(t *testing.T) {
	t.Parallel()
	path := harness.File(t, "hosts.csv", "address,service\n10.0.0.1,web\n10.0.0.2,db-main\n")
	server := harness.Serve(t, "--inventory", path)
	file, err := os.Create(path)
	require.NoError(t, err)
	_, err = file.WriteString("address,service\n10.0.0.1,web\n10.0.0.2,db-ma")
	require.NoError(t, err)
	waiting := func() bool { return strings.Contains(server.Log(), "still being written") }
	require.Eventually(t, waiting, time.Minute, 50*time.Millisecond)
	server.OK(http.MethodPost, "/v1/ingest", []byte(flowLine("10.0.0.1", "10.0.0.2", 5432)))
	assert.Equal(t, []string{"web -> db-main [5432] 1000"}, edges(server.Map()))

	_, err = file.WriteString("in\n10.0.0.3,cache\n")
	require.NoError(t, err)
	require.NoError(t, file.Close())
	awaitText(t, server, "/v1/services/cache", "cache")
}
