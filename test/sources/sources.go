// Package sources parses the repository's Go files, for the tests that hold them to rules.
package sources

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"testing"

	"github.com/stretchr/testify/require"
)

// root is the repository, as seen from a folder in test/.
const root = "../.."

// File is a parsed file, with its name from the repository's root.
type File struct {
	*ast.File
	Name      string
	positions *token.FileSet
}

// Line returns the number of the line that holds a position.
func (f File) Line(at token.Pos) int { return f.positions.Position(at).Line }

// All reads the files itself: `go list` would miss those of other systems, and hide changes from the cache of test results.
func All(t testing.TB) (files []File) {
	t.Helper()
	positions := token.NewFileSet()
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (base[0] == '.' || base == "testdata" || base == "node_modules"):
			return fs.SkipDir
		case path.Ext(name) != ".go":
			return nil
		}
		const mode = parser.SkipObjectResolution | parser.ParseComments
		file, err := parser.ParseFile(positions, path.Join(root, name), nil, mode)
		files = append(files, File{File: file, Name: name, positions: positions})
		return err
	}))
	require.NotEmpty(t, files)
	return files
}
