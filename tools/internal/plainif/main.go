// Command plainif reports each if or switch that hides a statement in front of its condition, in the Go files under the
// directories that it is given. A reader who skims conditions misses the side effect in
//
//	if f.mu.Unlock(); !settled {
//	if n++; n == limit {
//
// The usual forms pass: a declaration that the condition tests, and a call whose error or "ok" it tests.
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"log"
	"os"
	"path/filepath"
)

func main() {
	failed := false
	for _, dir := range os.Args[1:] {
		found, err := check(dir)
		if err != nil {
			log.Fatal(err)
		}
		for _, position := range found {
			fmt.Printf("%s: put this statement on a line of its own, before the condition\n", position)
			failed = true
		}
	}
	if failed {
		os.Exit(1)
	}
}

// check only parses, so one walk covers every module and every build tag.
func check(dir string) ([]token.Position, error) {
	var found []token.Position
	files := token.NewFileSet()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil || ast.IsGenerated(file) {
			return err
		}
		for node := range ast.Preorder(file) {
			if hidden := hiddenStatement(node); hidden != nil {
				found = append(found, files.Position(hidden.Pos()))
			}
		}
		return nil
	})
	return found, err
}
