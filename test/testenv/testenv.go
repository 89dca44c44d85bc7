// Package testenv starts real programs on loopback for tests.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Require returns the path of a program. If it is missing the test is skipped, or fails when CI=true.
func Require(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err == nil {
		return path
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("this test needs %s: %v", program, err)
	}
	t.Skipf("this test needs %s: %v", program, err)
	return ""
}
