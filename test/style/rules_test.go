package style

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// faultIn says how a statement takes more than one step on a line, or returns "".
func faultIn(statement ast.Stmt) string {
	switch s := statement.(type) {
	case *ast.AssignStmt:
		if len(s.Rhs) > 1 && !simultaneous(s) {
			return "sets several things that do not depend on each other"
		}
	case *ast.IfStmt:
		if s.Init != nil && unrelated(s.Init, s.Cond) {
			return "does something before its condition that the condition does not test"
		}
		if otherwise, chained := s.Else.(*ast.IfStmt); chained {
			return faultIn(otherwise)
		}
	case *ast.SwitchStmt:
		if first, assigns := s.Init.(*ast.AssignStmt); s.Init != nil && (!assigns || first.Tok != token.DEFINE) {
			return "does something before it switches"
		}
	}
	return ""
}

// unrelated reports whether the statement before a condition does more than get what that tests.
func unrelated(first ast.Stmt, condition ast.Expr) bool {
	assignment, assigns := first.(*ast.AssignStmt)
	if !assigns {
		return true
	}
	tested := func(target ast.Expr) bool { return reads(condition, target) }
	if assignment.Tok != token.DEFINE && len(assignment.Rhs) > 1 {
		return true
	}
	return !slices.ContainsFunc(assignment.Lhs, tested)
}

// simultaneous reports whether an assignment reads what it sets, as a swap does, and so cannot be taken apart.
func simultaneous(assignment *ast.AssignStmt) bool {
	for i, target := range assignment.Lhs {
		for later := i + 1; later < len(assignment.Lhs); later++ {
			if reads(assignment.Rhs[later], target) || readsToLocate(assignment.Lhs[later], target) {
				return true
			}
		}
	}
	return false
}

// reads reports whether an expression may read a target: by its name, by a part of it, or by what holds it.
func reads(expression, target ast.Expr) (found bool) {
	name := pathOf(target)
	var visit func(ast.Node) bool
	visit = func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			// A method may read any part of its receiver.
			if method, ok := node.Fun.(*ast.SelectorExpr); ok {
				ast.Inspect(method.X, visit)
			}
		case *ast.SelectorExpr, *ast.Ident:
			if path := pathOf(node.(ast.Expr)); path != "" {
				found = found || strings.HasPrefix(path, name) || strings.HasPrefix(name, path)
				visitIndexes(node, visit)
				return false
			}
		}
		return true
	}
	if name != "" {
		ast.Inspect(expression, visit)
	}
	return found || name == ""
}

// readsToLocate reports whether a target must be read to find the place that an assignment sets.
func readsToLocate(place, target ast.Expr) (found bool) {
	visitIndexes(place, func(node ast.Node) bool {
		if index, ok := node.(ast.Expr); ok && reads(index, target) {
			found = true
		}
		return false
	})
	whole := types.ExprString(target)
	text := strings.TrimLeft(types.ExprString(place), "*(")
	return found || strings.HasPrefix(text, whole+".") || strings.HasPrefix(text, whole+"[") || text == whole
}

func visitIndexes(path ast.Node, visit func(ast.Node) bool) {
	for node := range ast.Preorder(path) {
		if element, ok := node.(*ast.IndexExpr); ok {
			ast.Inspect(element.Index, visit)
		}
	}
}

// pathOf spells a variable and its fields, each followed by a dot. Any element of a list stands for the list.
// It is empty for any other expression.
func pathOf(expression ast.Expr) string {
	switch e := ast.Unparen(expression).(type) {
	case *ast.Ident:
		return e.Name + "."
	case *ast.StarExpr:
		return pathOf(e.X)
	case *ast.IndexExpr:
		return pathOf(e.X)
	case *ast.SelectorExpr:
		if holder := pathOf(e.X); holder != "" {
			return holder + e.Sel.Name + "."
		}
	}
	return ""
}
