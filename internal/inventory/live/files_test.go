package live

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func ownedBy(owner string) string { return "address,service,owner\n10.0.0.1,web," + owner + "\n" }

func write(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func newDirectory(t *testing.T, config Config) *Directory {
	t.Helper()
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	d, err := New(config)
	require.NoError(t, err)
	return d
}

// poll stands in for Run, and reports whether a change was signalled.
func poll(t *testing.T, d *Directory, times int) bool {
	t.Helper()
	for range times {
		for _, s := range d.sources {
			s.step(t.Context())
		}
	}
	select {
	case <-d.Changes():
		return true
	default:
		return false
	}
}

func owner(d *Directory) string { return strings.Join(d.Properties("web")["owner"], ",") }

func TestNoSources(t *testing.T) {
	d := newDirectory(t, Config{})
	assert.Empty(t, d.Inventory().Services())
	assert.Nil(t, d.Properties("web"))
	assert.Empty(t, d.Names())
	assert.Empty(t, d.Status())
}

func TestBadStart(t *testing.T) {
	for want, config := range map[string]Config{
		"bad.csv:2":    {Files: []string{write(t, filepath.Join(t.TempDir(), "bad.csv"), "address,service\nnope,web\n")}},
		"no such file": {Files: []string{filepath.Join(t.TempDir(), "absent.csv")}},
		"https://HOST": {URL: "localhost/health"},
		"negative":     {Refresh: -1},
	} {
		_, err := New(config)
		assert.ErrorContains(t, err, want)
	}
}

func TestEveryWayOfReplacingAFile(t *testing.T) {
	dir := t.TempDir()
	target := write(t, filepath.Join(dir, "a.csv"), ownedBy("aaa"))
	link := filepath.Join(dir, "hosts.csv")
	require.NoError(t, os.Symlink(target, link))
	d := newDirectory(t, Config{Files: []string{link}})
	assert.False(t, poll(t, d, 3))
	assert.Equal(t, []string{"web"}, d.Names())

	write(t, target, ownedBy("in-place"))
	assert.True(t, poll(t, d, 2))
	assert.Equal(t, "in-place", owner(d))

	require.NoError(t, os.Rename(write(t, filepath.Join(dir, "new"), ownedBy("renaming")), target))
	assert.True(t, poll(t, d, 2))
	assert.Equal(t, "renaming", owner(d))

	require.NoError(t, os.Symlink(write(t, filepath.Join(dir, "b.csv"), ownedBy("linkswap")), link+".new"))
	require.NoError(t, os.Rename(link+".new", link))
	assert.True(t, poll(t, d, 2))
	assert.Equal(t, "linkswap", owner(d))

	before := d.Inventory()
	write(t, link, ownedBy("linkswap"))
	assert.False(t, poll(t, d, 3), "the same content again is no change")
	assert.Same(t, before, d.Inventory())
}

func TestAFileBeingWrittenIsNotTaken(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "hosts.csv"), ownedBy("old"))
	d := newDirectory(t, Config{Files: []string{path}})
	whole := ownedBy("storefront")
	for size := range len(whole) + 1 {
		write(t, path, whole[:size])
		require.False(t, poll(t, d, 1))
	}
	assert.Equal(t, "old", owner(d))
	assert.True(t, poll(t, d, 1))
	assert.Equal(t, "storefront", owner(d))
	assert.Zero(t, d.Status()[0].Failures)
}

func TestABadFileKeepsTheLastGoodInventory(t *testing.T) {
	var log strings.Builder
	path := write(t, filepath.Join(t.TempDir(), "hosts.csv"), ownedBy("old"))
	d := newDirectory(t, Config{Files: []string{path}, Logger: slog.New(slog.NewTextHandler(&log, nil))})

	write(t, path, ownedBy("new")+"10.0.0.1,rival,\n")
	assert.False(t, poll(t, d, 4))
	assert.Contains(t, d.Status()[0].Error, "hosts.csv:3")
	assert.EqualValues(t, 3, d.Status()[0].Failures)
	assert.Equal(t, 1, strings.Count(log.String(), "level=WARN"))

	write(t, path, "")
	assert.False(t, poll(t, d, 2))
	assert.Contains(t, d.Status()[0].Error, "empty")

	require.NoError(t, os.Remove(path))
	assert.False(t, poll(t, d, 2))
	assert.Contains(t, d.Status()[0].Error, "no such file")
	assert.Equal(t, "old", owner(d))

	write(t, path, ownedBy("new"))
	assert.True(t, poll(t, d, 2))
	assert.Equal(t, "new", owner(d))
	assert.Empty(t, d.Status()[0].Error)
}
