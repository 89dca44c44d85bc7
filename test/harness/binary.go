// Package harness builds svcmap and runs it as a user would.
package harness

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root is the repository's folder.
func Root() string {
	return root
}

// Found before any test can change the working folder. The path of this file would not do: -trimpath hides it.
var root = func() string {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(fmt.Sprintf("finding the repository: %v", err))
	}
	return filepath.Dir(strings.TrimSpace(string(module)))
}()

// Binary is the path of svcmap, built from the current source.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := built()
	require.NoError(t, err)
	return path
}

// Test packages take turns at one output file, so the first links it and the rest find it current.
var built = sync.OnceValues(func() (string, error) {
	folder := filepath.Join(Root(), ".tools", "test")
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(folder)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	path := filepath.Join(folder, "svcmap")
	build := exec.Command("go", "build", "-o", path, "./cmd/svcmap")
	build.Dir = Root()
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building svcmap: %w\n%s", err, output)
	}
	return path, listSource()
})

// listSource reads every source folder, which makes go test drop a cached result when a file in one changes.
func listSource() error {
	return filepath.WalkDir(Root(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != Root() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}
