// Package limits gives the binary input just within and just past each limit that the manual states.
package limits

import (
	"bytes"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/svcmap/svcmap/test/harness"
)

const mebibyte = 1 << 20

// capMemory makes a process that needs over a gigabyte fail. Only Linux enforces it.
func capMemory(cmd *exec.Cmd) {
	if runtime.GOOS == "linux" {
		cmd.Path = "/bin/sh"
		cmd.Args = append([]string{"sh", "-c", `ulimit -d 1048576 && exec "$@"`, "sh"}, cmd.Args...)
	}
	cmd.Env = append(cmd.Env, "GOMAXPROCS=2") // the stacks of threads count too
}

func run(t *testing.T, args ...string) harness.Result {
	t.Helper()
	cmd := harness.Command(t, args...)
	capMemory(cmd)
	return harness.Finish(t, cmd)
}

// bomb is a small gzip file: head, that many MiB of the unit, and tail.
func bomb(t *testing.T, head, unit string, size int, tail string) string {
	member := harness.Gzip(t, bytes.Repeat([]byte(unit), mebibyte/len(unit)))
	return string(harness.Gzip(t, []byte(head))) + strings.Repeat(string(member), size) + string(harness.Gzip(t, []byte(tail)))
}

// numbered repeats a format that takes a number.
func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func record(bytes, padding string) string {
	return `{"src":"10.0.0.1","dst":"10.0.0.2","bytes":` + bytes + `,"x":"` + padding + `"}` + "\n"
}

const (
	lokiStart = `{"data":{"result":[{"stream":{},"values":[["1","{\"SrcAddr\":\"10.0.0.1\",\"DstAddr\":\"10.0.0.2\",\"Proto\":6}"]`
	spanStart = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"0af7651916cd43dd8448eb211c80319c","spanId":"b7ad6b7169203331","name":`
)
