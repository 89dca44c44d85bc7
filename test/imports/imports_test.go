// Package imports holds the code to the table of packages in docs/architecture.md.
package imports

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/sources"
)

const root, module = "../..", "github.com/svcmap/svcmap/"

var (
	doesIO     = regexp.MustCompile(`^(os|log|syscall|database|net/http)(/|$)|^net$`)
	readsClock = regexp.MustCompile(`^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$`)
)

// faults lists how a file breaks the table. Tests need a row, but may import anything.
func (rows table) faults(name string, file *ast.File) (faults []string) {
	own := rows.rowOf(path.Dir(name))
	if own == nil {
		return []string{"is in no row"}
	}
	if strings.HasSuffix(name, "_test.go") {
		return nil
	}
	for _, spec := range file.Imports {
		imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
		if other := rows.rowOf(imported); ours && other != nil && other != own && !slices.Contains(own.mayImport, other.name) {
			faults = append(faults, fmt.Sprintf("imports %s, but %s may not import %s", imported, own.name, other.name))
		}
	}
	if own.pure {
		faults = append(faults, impurities(file)...)
	}
	return faults
}

func impurities(file *ast.File) (found []string) {
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.ImportSpec:
			if imported := strings.Trim(node.Path.Value, `"`); doesIO.MatchString(imported) {
				found = append(found, "is pure, but imports "+imported)
			}
		case *ast.SelectorExpr:
			if from, ok := node.X.(*ast.Ident); ok && readsClock.MatchString(from.Name+"."+node.Sel.Name) {
				found = append(found, "is pure, but uses time."+node.Sel.Name)
			}
		case *ast.GoStmt:
			found = append(found, "is pure, but starts a goroutine")
		}
	}
	return found
}

func parse(t *testing.T, name string, source any) *ast.File {
	file, err := parser.ParseFile(token.NewFileSet(), path.Join(root, name), source, parser.SkipObjectResolution)
	require.NoError(t, err)
	return file
}

func TestTheCodeFollowsTheTable(t *testing.T) {
	rows := readTable(t)
	for _, file := range sources.All(t) {
		for _, fault := range rows.faults(file.Name, file.File) {
			t.Errorf("%s %s; see Packages in docs/architecture.md", file.Name, fault)
		}
	}
}

func TestEachKindOfFaultIsFound(t *testing.T) {
	rows := readTable(t)
	for _, c := range []struct{ folder, code, fault string }{
		{"sinks/memory", `import "` + module + `actors"`, "sinks may not import actors"},
		{"cluster", `import "` + module + `internal/graph/topology"`, "cluster may not import map"},
		{"actors/entity", `import "` + module + `internal/query"`, "actors may not import queries"},
		{"internal/server", `import "` + module + `test/testenv"`, "program may not import tests"},
		{"internal/graph/topology", `import "os"`, "imports os"},
		{"internal/graph/calls", `var now = time.Now()`, "uses time.Now"},
		{"internal/layers/traces", `func f() { go f() }`, "starts a goroutine"},
		{"elsewhere", ``, "is in no row"},
	} {
		name := c.folder + "/file.go"
		assert.Contains(t, strings.Join(rows.faults(name, parse(t, name, "package p\n"+c.code)), "\n"), c.fault)
	}
}
