package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/servicemap"
)

// Result is how a run ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Command prepares svcmap with none of the user's settings. It is killed if it hangs or outlives the test.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	const hung = 3 * time.Minute
	binary := Binary(t)
	ctx, cancel := context.WithTimeout(t.Context(), hung)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SVCMAP_") })
	cmd.Env = append(cmd.Env, "SVCMAP_RETENTION=forever") // many inputs have fixed dates
	return cmd
}

// Run runs svcmap to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Finish(t, Command(t, args...))
}

// Pipe runs svcmap with data on its standard input.
func Pipe(t testing.TB, stdin []byte, args ...string) Result {
	t.Helper()
	cmd := Command(t, args...)
	cmd.Stdin = bytes.NewReader(stdin)
	return Finish(t, cmd)
}

// Finish runs a prepared command. A panic fails the test, since its exit status would pass for wrong usage.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); !errors.As(err, &exit) {
		require.NoError(t, err)
	}
	require.NotContains(t, stderr.String(), "goroutine ")
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}

// Map decodes the output of a successful run with --format json, and checks what holds for every map.
func (r Result) Map(t testing.TB) *servicemap.Map {
	t.Helper()
	require.Zero(t, r.Status, r.Stderr)
	var m servicemap.Map
	require.NoError(t, json.Unmarshal([]byte(r.Stdout), &m))
	require.NotNil(t, m.Edges, "an empty list is []")
	nodes := map[string]bool{}
	for _, n := range m.Nodes {
		nodes[n.ID] = true
	}
	for _, e := range m.Edges {
		require.True(t, nodes[e.Source] && nodes[e.Target], "an end of %s -> %s is not among the nodes", e.Source, e.Target)
		require.True(t, e.Ports != nil && e.Via != nil, "an empty list is [], in %s -> %s", e.Source, e.Target)
	}
	if m.Records != nil {
		accounted := m.Records.Accepted
		for _, skipped := range m.Records.Skipped {
			accounted += skipped
		}
		require.Equal(t, m.Records.Read, accounted, "every record is accepted or skipped")
	}
	return &m
}
