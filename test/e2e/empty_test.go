package e2e_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

func TestAnEmptyMapSaysWhy(t *testing.T) {
	const (
		header  = "time,src,dst,src_port,dst_port,bytes,denied\n"
		working = header + "1767261600,10.0.0.1,10.0.0.2,40000,80,100,false\n"
		span    = `[{"traceId":"0000000000000001","id":"0000000000000002","timestamp":1767261600000000,"duration":5`
		named   = span + `,"localEndpoint":{"serviceName":"web"}`
	)
	said := regexp.MustCompile(`(?m)^No edges: .*$`)
	reasonsFor := func(input string, flags ...string) []string {
		result := harness.Pipe(t, []byte(input), append([]string{"map", "-"}, flags...)...)
		require.Zero(t, result.Status, result.Stderr)
		return said.FindAllString(result.Stderr, -1)
	}
	for input, want := range map[string]string{
		strings.Replace(working, "false", "true", 1):                  "--denied lists them",
		span + `,"kind":"CLIENT"}]`:                                   "set service.name",
		named + `,"kind":"CLIENT"}]`:                                  "other halves",
		named + `}]`:                                                  "no span is a call",
		"http_server_request_duration_seconds_count{job=\"web\"} 5\n": "name the caller",
		"http_client_request_duration_seconds_count{job=\"web\",server_address=\"db\"} 0\n": "rose",
	} {
		reasons := reasonsFor(input)
		if assert.Len(t, reasons, 1, input) {
			assert.Contains(t, reasons[0], want)
		}
	}
	assert.Equal(t, []string{"No edges: --layers leaves out the layers that have edges"}, reasonsFor(working, "--layers", "trace"))
	assert.Empty(t, reasonsFor(working))
}

func TestAServersEmptyMapSaysWhy(t *testing.T) {
	server := harness.Serve(t)
	server.OK("POST", "/v1/ingest?wait=true", []byte(`http_client_request_duration_seconds_count{job="web",server_address="db"} 5`+"\n"))
	result := harness.Run(t, "graph", "--server", server.URL)
	assert.Contains(t, result.Stdout+result.Stderr, "first sample for a baseline")
}
