// Package style keeps the code to one step on a line, for which golangci-lint has no rule. `make lint` runs it.
package style

import (
	"go/ast"
	"go/parser"
	"go/token"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/svcmap/svcmap/test/sources"
)

// faults gives the place of each statement that has one. The clauses of a for statement are left alone.
func faults(file *ast.File) map[token.Pos]string {
	found := map[token.Pos]string{}
	for node := range ast.Preorder(file) {
		var statements []ast.Stmt
		switch node := node.(type) {
		case *ast.BlockStmt:
			statements = node.List
		case *ast.CaseClause:
			statements = node.Body
		case *ast.CommClause:
			statements = node.Body
		}
		for _, statement := range statements {
			if fault := faultIn(statement); fault != "" {
				found[statement.Pos()] = fault
			}
		}
	}
	return found
}

func TestEachLineTakesOneStep(t *testing.T) {
	for _, file := range sources.All(t) {
		if ast.IsGenerated(file.File) {
			continue
		}
		for at, fault := range faults(file.File) {
			t.Errorf("%s:%d %s", file.Name, file.Line(at), fault)
		}
	}
}

func TestWhatCountsAsOneStep(t *testing.T) {
	for code, compressed := range map[string]bool{
		"a, b := 1, 2":                        true,
		"s.a, s.b = 1, s.c":                   true,
		"if s.a = 0; s.b {}":                  true,
		"if f(); a {}":                        true,
		"if a {} else if b = 0; c {}":         true,
		"switch a = 0; {}":                    true,
		"a, b := f()":                         false,
		"a, b = b, a":                         false,
		"s[i], s[j] = s[j], s[i]":             false,
		"i, s[i] = 1, 2":                      false,
		"s.a, b = 0, s.size()":                false,
		"if v, err := f(); err != nil {}":     false,
		"for i, n := 0, len(s); i < n; i++{}": false,
	} {
		file, err := parser.ParseFile(token.NewFileSet(), "", "package p\nfunc _() {\n"+code+"\n}", 0)
		require.NoError(t, err)
		assert.Equal(t, compressed, len(faults(file)) > 0, code)
	}
}
