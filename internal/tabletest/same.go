package tabletest

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/schema"
)

// Same is reflect.DeepEqual for the values that package schema lists, but it compares floats by their bits.
func Same(a, b any) bool {
	switch a := a.(type) {
	case float32:
		b, ok := b.(float32)
		return ok && math.Float32bits(a) == math.Float32bits(b)
	case float64:
		b, ok := b.(float64)
		return ok && math.Float64bits(a) == math.Float64bits(b)
	case []byte:
		b, ok := b.([]byte)
		return ok && (a == nil) == (b == nil) && bytes.Equal(a, b)
	case []any:
		b, ok := b.([]any)
		return ok && sameValues(a, b)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && (a == nil) == (b == nil) && maps.EqualFunc(a, b, Same)
	case []schema.MapEntry:
		b, ok := b.([]schema.MapEntry)
		return ok && (a == nil) == (b == nil) && slices.EqualFunc(a, b, sameEntry)
	default:
		return a == b
	}
}

func sameValues(a, b []any) bool { return (a == nil) == (b == nil) && slices.EqualFunc(a, b, Same) }

func sameEntry(a, b schema.MapEntry) bool { return Same(a.Key, b.Key) && Same(a.Value, b.Value) }

// RequireSameRows requires that rows are spelled alike. Spelling is slow, so it first looks for a difference.
func RequireSameRows(t testing.TB, want, got [][]any, message ...any) {
	t.Helper()
	if !slices.EqualFunc(want, got, sameValues) {
		require.Equal(t, spelledRows(want), spelledRows(got), message...)
	}
}

// spelledRows spells rows so that NaN equals itself and the zeros differ.
func spelledRows(rows [][]any) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = fmt.Sprintf("%#v", row)
	}
	return lines
}
