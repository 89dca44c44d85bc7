package live

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFileIsNotTakenFromAWriterThatStalls(t *testing.T) {
	const web, db = "address,service\n10.0.0.1,web\n", "10.0.0.2,db\n"
	for name, prepare := range map[string]func(path string) error{
		"in place": func(string) error { return nil }, "removed first": os.Remove,
	} {
		t.Run(name, func(t *testing.T) {
			path := write(t, filepath.Join(t.TempDir(), "hosts.csv"), web+db)
			d := newDirectory(t, Config{Files: []string{path}})
			require.NoError(t, prepare(path))
			file, err := os.Create(path)
			require.NoError(t, err)
			more := func(text string) bool {
				_, err := file.WriteString(text)
				require.NoError(t, err)
				return poll(t, d, 5)
			}
			assert.False(t, more(web))
			assert.Contains(t, d.Status()[0].Error, "still being written")
			assert.False(t, more(db+"10.0.0.3,cac"))
			assert.True(t, more("he\n"), "whole lines that are only added lose nothing")
			assert.NotNil(t, d.Inventory().Service("cache"))

			require.NoError(t, file.Truncate(int64(len(web))))
			assert.False(t, poll(t, d, 5))
			require.NoError(t, file.Close())
			assert.True(t, poll(t, d, 2))
			assert.Nil(t, d.Inventory().Service("db"))
		})
	}
}
