package harness

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// File writes data to a temporary file of the given name, and returns its path.
func File[Data string | []byte](t testing.TB, name string, data Data) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(data), 0o644))
	return path
}

// Bytes returns what write writes.
func Bytes(t testing.TB, write func(io.Writer) error) []byte {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, write(&out))
	return out.Bytes()
}

// Gzip compresses data.
func Gzip(t testing.TB, data []byte) []byte {
	t.Helper()
	return Bytes(t, func(w io.Writer) error {
		zip := gzip.NewWriter(w)
		if _, err := zip.Write(data); err != nil {
			return err
		}
		return zip.Close()
	})
}

// Sample is the path of a third-party sample, which is kept beside the repository. It skips the test if that is absent.
func Sample(t testing.TB, name string) string {
	t.Helper()
	folder := filepath.Join(Root(), "..", "shared", "samples")
	if _, err := os.Stat(folder); err != nil {
		t.Skipf("no samples: %v", err)
	}
	return filepath.Join(folder, name)
}
