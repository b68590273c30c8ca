package main

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// hiddenStatement returns the init statement of an if or a switch, if it belongs on a line of its own. Otherwise it returns nil.
func hiddenStatement(node ast.Node) ast.Stmt {
	var init ast.Stmt
	var tests []ast.Node
	switch n := node.(type) {
	case *ast.IfStmt:
		init = n.Init
		tests = append(tests, n.Cond)
	case *ast.TypeSwitchStmt:
		init = n.Init
		tests = append(tests, n.Assign)
	case *ast.SwitchStmt:
		init = n.Init
		if n.Tag != nil {
			tests = append(tests, n.Tag)
		}
		for _, clause := range n.Body.List {
			for _, test := range clause.(*ast.CaseClause).List {
				tests = append(tests, test)
			}
		}
	}
	if init == nil || prepares(init, tests) {
		return nil
	}
	return init
}

// prepares reports whether init declares something that the tests use, or assigns an error or an "ok" that they use.
func prepares(init ast.Stmt, tests []ast.Node) bool {
	assign, ok := init.(*ast.AssignStmt)
	if !ok {
		return false
	}
	isTested := func(target ast.Expr) bool { return mentions(tests, nameOf(target)) }
	if assign.Tok == token.DEFINE {
		return slices.ContainsFunc(assign.Lhs, isTested)
	}
	last := assign.Lhs[len(assign.Lhs)-1]
	if assign.Tok != token.ASSIGN || len(assign.Rhs) > 1 || !isTested(last) {
		return false
	}
	if len(assign.Lhs) > 1 {
		return true // v, err = f() or v, ok = m[k]
	}
	_, isCall := assign.Rhs[0].(*ast.CallExpr)
	return isCall && strings.HasSuffix(strings.ToLower(nameOf(last)), "err")
}

// nameOf returns the name of a variable or a field, and "" for any other expression.
func nameOf(target ast.Expr) string {
	switch t := target.(type) {
	case *ast.Ident:
		return t.Name
	case *ast.SelectorExpr:
		return t.Sel.Name
	}
	return ""
}

func mentions(nodes []ast.Node, name string) bool {
	for _, root := range nodes {
		for node := range ast.Preorder(root) {
			if ident, ok := node.(*ast.Ident); ok && ident.Name == name {
				return true
			}
		}
	}
	return false
}
