package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// StartPrometheus starts a server with a configuration in YAML, and stops it when the test ends. It returns its URL at
// once, before it answers.
func StartPrometheus(t testing.TB, configuration string) string {
	t.Helper()
	program := Require(t, "prometheus")
	folder := t.TempDir()
	address := fmt.Sprintf("127.0.0.1:%d", FreePort(t))
	file := filepath.Join(folder, "prometheus.yml")
	require.NoError(t, os.WriteFile(file, []byte(configuration), 0o600))
	StartProcess(t, exec.Command(program, "--config.file", file, "--storage.tsdb.path", filepath.Join(folder, "data"),
		"--web.listen-address", address))
	return "http://" + address
}
