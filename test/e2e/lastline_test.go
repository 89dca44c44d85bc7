package e2e_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
	"github.com/svcmap/svcmap/test/harness"
)

const unterminated = "srcaddr,dstaddr,srcport,dstport,start,bytes\n" +
	"10.0.0.1,10.0.0.2,40000,443,1767261600,5\n10.0.0.1,10.0.0.2,40001,443,1767261600,70"

func bytesInMap(m *servicemap.Map) (sum uint64) {
	for _, edge := range m.Edges {
		sum += edge.Network.Bytes
	}
	return sum
}

func TestAFinishedFileKeepsItsLastLine(t *testing.T) {
	t.Parallel()
	file := harness.File(t, "flows.csv", unterminated)
	assert.EqualValues(t, 75, bytesInMap(harness.Run(t, "map", file, "--format=json").Map(t)))

	server := harness.Serve(t, keepForever)
	for _, path := range []string{file, file, harness.File(t, "flows.csv", unterminated+"\n")} {
		harness.Run(t, "ingest", "--server", server.URL, path)
		assert.EqualValues(t, 75, bytesInMap(server.Map()))
	}
}

func TestAFollowedFileWaitsForTheEndOfItsLastLine(t *testing.T) {
	t.Parallel()
	file := harness.File(t, "flows.csv", unterminated)
	server := harness.Serve(t, keepForever, "--follow", filepath.Dir(file))
	reaches := func(least uint64) func() bool {
		return func() bool { return bytesInMap(server.Map()) >= least }
	}
	require.Eventually(t, reaches(5), time.Minute, 50*time.Millisecond)
	require.NoError(t, os.WriteFile(file, []byte(unterminated+"0\n"), 0o600))
	require.Eventually(t, reaches(705), time.Minute, 50*time.Millisecond)
	assert.EqualValues(t, 705, bytesInMap(server.Map()))
}
