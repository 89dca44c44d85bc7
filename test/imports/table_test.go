package imports

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// row is a row of the table of packages in docs/architecture.md.
type row struct {
	name      string
	pure      bool
	mayImport []string
}

// table gives the row of each folder that the page names.
type table map[string]*row

func readTable(t *testing.T) table {
	page, err := os.ReadFile(root + "/docs/architecture.md")
	require.NoError(t, err)
	_, text, found := strings.Cut(string(page), "| row | packages | holds | may import |\n|---|---|---|---|\n")
	require.True(t, found, "the page has no table of packages")
	text, _, _ = strings.Cut(text, "\n\n")

	rows := table{}
	var above []string
	for line := range strings.Lines(text) {
		cells := strings.Split(line, "|")
		require.Len(t, cells, 6, line)
		r := &row{name: strings.TrimSpace(cells[1]), pure: strings.Contains(cells[3], "*Pure*"), mayImport: slices.Clone(above)}
		if strings.TrimSpace(cells[4]) != "all above" {
			r.mayImport = regexp.MustCompile(`\w+`).FindAllString(cells[4], -1)
		}
		require.Subset(t, above, r.mayImport, "%s may import only rows above it", r.name)
		above = append(above, r.name)
		for _, name := range strings.Fields(strings.ReplaceAll(cells[2], "`", "")) {
			folder, atRoot := strings.CutPrefix(name, "/")
			if !atRoot {
				folder = "internal/" + name
			}
			require.DirExists(t, path.Join(root, folder))
			require.NotContains(t, rows, folder, "named twice")
			rows[folder] = r
		}
	}
	return rows
}

// rowOf returns the row of the nearest folder that is named, or nil.
func (rows table) rowOf(folder string) *row {
	for folder != "." && rows[folder] == nil {
		folder = path.Dir(folder)
	}
	return rows[folder]
}
