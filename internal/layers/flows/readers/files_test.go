package readers_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/internal/layers/flows/readers"
)

func TestFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"logs/b.log", "logs/a/z.gz", "logs/.hidden", "logs/.git/x", "logs/c.tmp", "logs/b.log~", "far/d.log"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte("abc"), 0o600))
	}
	for link, target := range map[string]string{"logs/link": "../far/d.log", "logs/same": "b.log", "logs/loop": "."} {
		require.NoError(t, os.Symlink(target, link))
	}
	files, err := readers.Files([]string{"logs", "./logs/b.log", "-", "logs/c.tmp", "-"})
	require.NoError(t, err)
	require.Equal(t, []readers.File{
		{Name: "logs/a/z.gz", Size: 3, InFolder: true},
		{Name: "logs/b.log", Size: 3, InFolder: true},
		{Name: "logs/link", Size: 3, InFolder: true},
		{Name: "-"},
		{Name: "logs/c.tmp", Size: 3},
	}, files)

	_, err = readers.Files([]string{"absent"})
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestPublicSamples(t *testing.T) {
	const folder = "../../../../../shared/samples/aws-vpc"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("no samples beside the repository")
	}
	for name, want := range map[string]struct {
		accepted, idle int
		fields         string
	}{
		"v2-both-ends.masked.log": {accepted: 99}, "v2-nodata.masked.log": {accepted: 10, idle: 7}, "v2-s3.log.gz": {accepted: 3},
		"v2.parquet": {accepted: 1, idle: 2}, "docs-v2-noheader.log": {accepted: 5, idle: 2}, "docs-v3-tcp-flags.log": {accepted: 8},
		"docs-v3-nat-gateway.log": {accepted: 6}, "docs-v3-tgw-eni.log": {accepted: 4}, "docs-v5-direction.log": {accepted: 2},
		"ecs-fields.log": {accepted: 1}, "transit-gateway-v6.log": {accepted: 1}, "cloudwatch.json": {accepted: 2},
		"cloudwatch-custom.json": {accepted: 2, fields: "version interface-id srcaddr dstaddr"},
	} {
		t.Run(name, func(t *testing.T) {
			file, err := readers.File{Name: filepath.Join(folder, name)}.Open()
			require.NoError(t, err)
			defer file.Close()
			got, err := split(file, readers.Options{Fields: readers.ParseFields(want.fields)})
			require.NoError(t, err)
			require.Len(t, got.Records, want.accepted)
			require.Len(t, got.Skips, want.idle)
			for _, skip := range got.Skips {
				require.Empty(t, skip.Detail)
			}
		})
	}
}
