package ipc_test

import (
	"flag"
	"os"
	"testing"
)

// TestMain seeds the properties. Pass -rapid.seed to try other inputs.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}
