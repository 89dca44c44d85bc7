package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

func TestLinesThatEndInCRCountOnceByEveryWay(t *testing.T) {
	t.Parallel()
	const withLF = unterminated + "\n"
	withCR := strings.ReplaceAll(withLF, "\n", "\r")
	file := harness.File(t, "flows.csv", withCR)
	assert.EqualValues(t, 75, bytesInMap(harness.Run(t, "map", file, "--format=json").Map(t)))

	server := harness.Serve(t, keepForever, "--follow", filepath.Dir(file))
	reaches := func(least uint64) func() bool {
		return func() bool { return bytesInMap(server.Map()) >= least }
	}
	require.Eventually(t, reaches(75), time.Minute, 50*time.Millisecond)
	for _, text := range []string{withCR, withLF} {
		server.OK(http.MethodPost, "/v1/ingest", []byte(text))
		require.Zero(t, harness.Run(t, "ingest", "--server", server.URL, harness.File(t, "copy.csv", text)).Status)
		assert.EqualValues(t, 75, bytesInMap(server.Map()))
	}
	grown := withCR + "10.0.0.1,10.0.0.2,40002,443,1767261600,900\r"
	require.NoError(t, os.WriteFile(file, []byte(grown), 0o600))
	require.Eventually(t, reaches(975), time.Minute, 50*time.Millisecond)
	assert.EqualValues(t, 975, bytesInMap(server.Map()))
}
