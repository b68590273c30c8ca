// Package faults compiles the product with deliberate bugs, so that a test can show that a suite catches them.
//
// The place for a bug is marked by a comment on the line above a statement:
//
//	//fault:block-checksum
//	if Checksum(0, data) != e.CRC {
//
// Overlay patches copies of the marked files, so an ordinary build holds nothing of this. All the faults go into one
// binary, and an environment variable turns one on.
package faults

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Variable names the environment variable that holds the Name of the fault to turn on.
const Variable = "CISTERN_TEST_FAULT"

// A Fault changes the statement below a marker. In its code, FAULT is true while it is turned on.
type Fault struct {
	Name   string
	Marker string
	// Value replaces the statement's condition, or the first value that it assigns or returns. ORIGINAL stands for that.
	Value string
	// Before is code to run ahead of the statement.
	Before string
	// Declare is the imports and declarations of a file to add to the marker's package.
	Declare string
}

// Never and Always are the Values that make a condition false and true.
const (
	Never  = "ORIGINAL && !FAULT"
	Always = "ORIGINAL || FAULT"
)

// Overlay applies faults to the Go files under root, and returns a file for the go command's -overlay flag.
func Overlay(t testing.TB, root string, faults []Fault) string {
	t.Helper()
	root, err := filepath.Abs(root)
	require.NoError(t, err)
	sources, err := patchTree(root, faults)
	require.NoError(t, err)

	scratch := t.TempDir()
	copies := map[string]string{}
	for path, source := range sources {
		copies[path] = filepath.Join(scratch, fmt.Sprint(len(copies), "-", filepath.Base(path)))
		require.NoError(t, os.WriteFile(copies[path], []byte(source), 0o600))
	}
	encoded, err := json.Marshal(map[string]any{"Replace": copies})
	require.NoError(t, err)
	overlay := filepath.Join(scratch, "overlay.json")
	require.NoError(t, os.WriteFile(overlay, encoded, 0o600))
	return overlay
}

// patchTree returns the text of each file that the faults change or add, by path.
func patchTree(root string, faults []Fault) (map[string]string, error) {
	markers, err := findMarkers(root)
	if err != nil {
		return nil, err
	}
	sources := map[string]string{}
	for i, fault := range faults {
		paths := markers[fault.Marker]
		if len(paths) != 1 {
			return nil, fmt.Errorf("the fault %q needs one //fault:%s, but there are %d: %q", fault.Name, fault.Marker, len(paths), paths)
		}
		path := paths[0]
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			sources[path] = string(source)
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, sources[path], parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		if sources[path], err = fault.apply(file, sources[path]); err != nil {
			return nil, fmt.Errorf("%s: //fault:%s: %w", path, fault.Marker, err)
		}

		dir := filepath.Dir(path)
		clause := "package " + file.Name.Name + "\n"
		sources[filepath.Join(dir, "injected.go")] = clause + fmt.Sprintf(`import "os"; var injectedFault = os.Getenv(%q)`, Variable)
		if fault.Declare != "" {
			sources[filepath.Join(dir, fmt.Sprintf("injected%d.go", i))] = clause + fault.Declare
		}
	}
	return sources, nil
}

var markerLine = regexp.MustCompile(`(?m)^[ \t]*//fault:([\w-]+)\r?$`)

// findMarkers returns, for each marker's name, the file of each of its occurrences.
func findMarkers(root string) (map[string][]string, error) {
	markers := map[string][]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if entry.IsDir() || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		source, err := os.ReadFile(path)
		for _, match := range markerLine.FindAllStringSubmatch(string(source), -1) {
			markers[match[1]] = append(markers[match[1]], path)
		}
		return err
	})
	return markers, err
}

// apply returns source, which was parsed as file, with the fault in it. The marker stays just above its statement,
// so that further faults can share it.
func (f Fault) apply(file *ast.File, source string) (string, error) {
	offset := func(pos token.Pos) int { return int(pos - file.FileStart) }
	expand := func(code string) string {
		return strings.ReplaceAll(code, "FAULT", fmt.Sprintf("(injectedFault == %q)", f.Name))
	}
	var marker int
	for _, match := range markerLine.FindAllStringSubmatchIndex(source, -1) {
		if source[match[2]:match[3]] == f.Marker {
			marker = match[0]
		}
	}
	statement := statementAfter(file, file.FileStart+token.Pos(marker))
	if statement == nil {
		return "", errors.New("no statement follows it")
	}
	if f.Value != "" {
		value := valueOf(statement)
		if value == nil {
			return "", errors.New("the statement below it has no one condition or value")
		}
		start, end := offset(value.Pos()), offset(value.End())
		source = source[:start] + strings.ReplaceAll(expand(f.Value), "ORIGINAL", "("+source[start:end]+")") + source[end:]
	}
	if f.Before != "" {
		start := offset(statement.Pos())
		source = source[:start] + "\n" + expand(f.Before) + "\n//fault:" + f.Marker + "\n" + source[start:]
		source = source[:marker] + strings.Replace(source[marker:], "//fault:"+f.Marker, "", 1)
	}
	return source, nil
}

// statementAfter returns the first statement or variable declaration that starts after pos. For a marker above a
// function, that is the first in its body.
func statementAfter(file *ast.File, pos token.Pos) ast.Node {
	for node := range ast.Preorder(file) {
		switch node.(type) {
		case *ast.BlockStmt:
		case ast.Stmt, *ast.ValueSpec:
			if node.Pos() > pos {
				return node
			}
		}
	}
	return nil
}

// valueOf returns the expression that a Fault's Value replaces, or nil.
func valueOf(statement ast.Node) ast.Expr {
	var values []ast.Expr
	switch s := statement.(type) {
	case *ast.IfStmt:
		return s.Cond
	case *ast.CaseClause:
		if len(s.List) == 1 {
			return s.List[0]
		}
	case *ast.AssignStmt:
		values = s.Rhs
	case *ast.ValueSpec:
		values = s.Values
	case *ast.ReturnStmt:
		values = s.Results
	}
	if len(values) == 0 {
		return nil
	}
	return values[0]
}
