package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyHiddenStatementsAreReported(t *testing.T) {
	for statement, want := range map[string]int{
		`if ready {}`:                              0,
		`if err := f(); err != nil {}`:             0,
		`if v, ok := m[k]; ok {}`:                  0,
		`if x, err = f(); err != nil {}`:           0,
		`if s.err = f(); s.err != nil {}`:          0,
		`if v, ok = m[k]; !ok {}`:                  0,
		`switch n := len(s); { case n > 1: }`:      0,
		`switch v := f(); v.(type) {}`:             0,
		`if mu.Unlock(); !settled {}`:              1,
		`if <-done; err != nil {}`:                 1,
		`if x++; x == n {}`:                        1,
		`if x += 2; x == n {}`:                     1,
		`if a, b = b, c; b > 0 {}`:                 1,
		`if dst = append(dst, b); len(dst) > 0 {}`: 1,
		`if x, err = f(); x > 0 {}`:                1,
		`if err = errDone; err != nil {}`:          1,
		`if x := f(); ready {}`:                    1,
		`if a {} else if x++; b {}`:                1,
		`switch x++; { case x > 1: }`:              1,
		`switch f(); v.(type) {}`:                  1,
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "p.go"), []byte("package p; func _() { "+statement+" }"), 0o600))
		found, err := check(dir)
		require.NoError(t, err, statement)
		require.Len(t, found, want, statement)
	}
}
