package e2e_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

func TestTheLimitOnWhatAQueryReadsCanBeSet(t *testing.T) {
	t.Parallel()
	// In each of 20 windows, 100 new callers. A sheet for each of them in each window would pass 1 MiB.
	const windows, each = 20, 100
	start := time.Now().Add(-3 * time.Hour)
	var log strings.Builder
	for n := range windows * each {
		fmt.Fprintf(&log, `{"time":%d,"src":"10.1.%d.%d","dst":"10.0.0.1","src_port":40000,"dst_port":80,`+
			`"protocol":6,"bytes":10,"packets":1,"opener":"src"}`+"\n", start.Unix()+300*int64(n/each), n/each, 1+n%each)
	}
	server := harness.Serve(t, "--max-query-read", "1MiB")
	server.OK(http.MethodPost, "/v1/ingest", []byte(log.String()))
	server.OK(http.MethodPost, "/v1/ingest/settle", nil)
	top := func() harness.Result {
		return harness.Run(t, "top", "--from", "-8d", "--format", "json", "--server", server.URL)
	}
	require.Equal(t, windows*each, top().Map(t).Total.Edges)

	unlimited := server.Args[:len(server.Args)-2]
	for way, set := range map[string]func(*exec.Cmd){
		"flag":     func(cmd *exec.Cmd) { cmd.Args = append(cmd.Args, "--max-query-read", "20KiB") },
		"variable": func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "SVCMAP_MAX_QUERY_READ=20KiB") },
		"file": func(cmd *exec.Cmd) {
			cmd.Args = append(cmd.Args, "--config", harness.File(t, "svcmap.yaml", "max-query-read: 20KiB\n"))
		},
	} {
		require.Zero(t, server.Stop())
		server.Args = unlimited
		server.Prepare = set
		server.Start()
		refused := top()
		assert.Equal(t, 2, refused.Status, way)
		assert.Contains(t, refused.Stderr, "reads more than 20 KiB of stored traffic", way)
		small := harness.Run(t, "blast-radius", "10.1.0.1", "--from", "-8d", "--server", server.URL)
		assert.Zero(t, small.Status, small.Stderr)
	}
}
