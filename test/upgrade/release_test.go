//go:build unix

package upgrade_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/harness"
)

const firstRelease = "3694349"

// released returns the path of "svcmap" or "player", built from the first release.
func released(t *testing.T, program string) string {
	t.Helper()
	if !hasHistory() {
		t.Skip("a source archive or a shallow clone has no first release to build")
	}
	folder, err := buildRelease()
	require.NoError(t, err)
	return filepath.Join(folder, program)
}

func hasHistory() bool {
	const whole = `test "$(git rev-parse --is-shallow-repository)" = false`
	return run(harness.Root(), "sh", "-c", whole) == nil
}

// The folder stays, so that a later run links nothing.
var buildRelease = sync.OnceValues(func() (string, error) {
	folder := filepath.Join(harness.Root(), ".tools", "release")
	player, err := filepath.Abs("testdata/player")
	if err != nil {
		return "", err
	}
	const script = `mkdir -p "$1" && git archive "$2" | tar -x -C "$1" && cp -R "$3" "$1/cmd" && cd "$1" &&
		CGO_ENABLED=0 go build -buildvcs=false -o bin/ ./cmd/svcmap ./cmd/player`
	return filepath.Join(folder, "bin"), run(harness.Root(), "sh", "-c", script, "sh", folder, firstRelease, player)
})

func run(folder, program string, args ...string) error {
	command := exec.Command(program, args...)
	command.Dir = folder
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}
