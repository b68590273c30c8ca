package cell_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// checkNumbers requires a list's own decoder to take and give just what the general one does.
func checkNumbers[T any](t *testing.T, data []byte, kind schema.Kind, decode func([]byte, *schema.Column) ([]T, bool)) {
	for _, nullable := range []bool{false, true} {
		list := schema.Type{Kind: schema.List, Fields: []schema.Column{{Type: schema.Type{Kind: kind}, Nullable: nullable}}}
		got, ok := decode(data, &list.Fields[0])
		c := cell.Cell{Bytes: data}
		if !cell.Valid(&list, &c) {
			require.False(t, ok)
			continue
		}
		want := cell.Value(&c, &list).([]any)
		require.Equal(t, !slices.Contains(want, nil), ok)
		if ok {
			require.Equal(t, fmt.Sprint(want), fmt.Sprint(got)) // as text, in which NaN equals itself
		}
	}
}

func FuzzNumberList(f *testing.F) {
	for _, seed := range []string{"", "\x01\x02\x01\xff\x01", "\x00\x00", "\x01\x00\x00\xc0\x3f", "\x80\x80\x80\x80\x10", "\x01\x80"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		checkNumbers(t, data, schema.Int32, cell.Integers[int32])
		checkNumbers(t, data, schema.Int64, cell.Integers[int64])
		checkNumbers(t, data, schema.Float32, cell.Floats[float32])
		checkNumbers(t, data, schema.Float64, cell.Floats[float64])
	})
}

func TestFloatListsOfEachLengthWithANullAnywhere(t *testing.T) {
	for _, kind := range []schema.Kind{schema.Float32, schema.Float64} {
		element := &schema.Column{Type: schema.Type{Kind: kind}, Nullable: true}
		plain := &schema.Column{Type: element.Type}
		for length := range 20 {
			for null := range length + 1 {
				var list, want []byte
				for i := range length {
					value := cell.Cell{Int: 0x01010101 + int64(i)<<8, Null: i == null} // its bytes look like marks
					list = cell.Append(list, element, &value)
					want = cell.Append(want, plain, &value)
				}
				require.Equal(t, null == length, cell.IsFloatListWithoutNulls(element, list))
				if null == length {
					got := make([]byte, cell.FloatBytes(element, list))
					cell.CopyFloats(got, element, list)
					require.Equal(t, string(want), string(got))
				}
			}
		}
	}
}
