package arrowio_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
	"github.com/cistern/cistern/writer/arrowio"
)

var appending = writer.Options{Append: true}

func nullable(name string, dt arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: dt, Nullable: true}
}

// writeColumn writes rows of an id and one other field.
func writeColumn(t *testing.T, st store.Store, options writer.Options, v arrow.Field, rows string) error {
	t.Helper()
	s := arrow.NewSchema([]arrow.Field{nullable("id", arrow.PrimitiveTypes.Int64), v}, nil)
	_, err := arrowio.Write(t.Context(), st, array.NewJSONReader(strings.NewReader(rows), s), options)
	return err
}

func TestUUIDIsTextUnlessTheTableHasBytes(t *testing.T) {
	const text = "00000000-0000-0000-0000-0000000000ff"
	raw := append(make([]byte, 15), 255)
	uuids, row := nullable("v", arrow.ListOf(extensions.NewUUIDType())), `{"id":2,"v":["`+text+`"]}`

	st := store.Dir(t.TempDir())
	require.NoError(t, writeColumn(t, st, byID, uuids, row))
	assert.Equal(t, [][]any{{int64(2), []any{text}}}, rowsOf(t, st))

	st = store.Dir(t.TempDir())
	require.NoError(t, writeColumn(t, st, byID, nullable("v", arrow.ListOf(arrow.BinaryTypes.Binary)), `{"id":1}`))
	require.NoError(t, writeColumn(t, st, appending, uuids, row))
	assert.Equal(t, [][]any{{int64(1), nil}, {int64(2), []any{raw}}}, rowsOf(t, st))
	require.NoError(t, writeColumn(t, st, byID, uuids, row))
	assert.Equal(t, [][]any{{int64(2), []any{raw}}}, rowsOf(t, st))
}

func TestAppendedStructFollowsTheTable(t *testing.T) {
	st, int64s := store.Dir(t.TempDir()), arrow.PrimitiveTypes.Int64
	first := arrow.StructOf(nullable("a", int64s), nullable("b", int64s), nullable("c", arrow.ListOf(int64s)))
	second := arrow.StructOf(nullable("c", arrow.ListOf(arrow.Null)), nullable("b", int64s), nullable("a", int64s))
	require.NoError(t, writeColumn(t, st, byID, nullable("v", first), `{"id":1}`))
	require.NoError(t, writeColumn(t, st, appending, nullable("v", second), `{"id":1,"v":{"a":1,"b":2,"c":[]}}`))
	assert.Equal(t, [][]any{{int64(1), map[string]any{"a": int64(1), "b": int64(2), "c": []any{}}}}, rowsOf(t, st))
}

func TestTypesWithNoColumnAreRefusedByName(t *testing.T) {
	period := nullable("v", arrow.PrimitiveTypes.Int64)
	period.Metadata = arrow.NewMetadata([]string{"ARROW:extension:name"}, []string{"pandas.period"})
	for name, v := range map[string]arrow.Field{
		"duration[s]":     nullable("v", arrow.ListOf(arrow.FixedWidthTypes.Duration_s)),
		"time[us]":        nullable("v", arrow.FixedWidthTypes.Time64us),
		"arrow.opaque":    nullable("v", extensions.NewOpaqueType(&arrow.FixedSizeBinaryType{ByteWidth: 16}, "hugeint", "DuckDB")),
		"parquet.variant": nullable("v", extensions.NewDefaultVariantType()),
		"pandas.period":   period,
	} {
		err := writeColumn(t, store.Dir(t.TempDir()), byID, v, "")
		require.ErrorIs(t, err, writer.ErrInvalid)
		assert.ErrorContains(t, err, name)
	}
}

func TestPandasRangeIndexIsAColumn(t *testing.T) {
	pandas := arrow.NewMetadata([]string{"pandas"}, []string{`{"index_columns":[{"kind":"range","name":"id","start":7,"stop":9,"step":1}]}`})
	s, st := arrow.NewSchema([]arrow.Field{nullable("v", arrow.BinaryTypes.String)}, &pandas), store.Dir(t.TempDir())
	_, err := arrowio.Write(t.Context(), st, array.NewJSONReader(strings.NewReader(`{"v":"a"} {"v":"b"}`), s), byID)
	require.NoError(t, err)
	_, err = arrowio.Write(t.Context(), st, array.NewJSONReader(strings.NewReader(`{"v":"b"}`), s), byID)
	require.ErrorContains(t, err, "reset_index()")
	assert.Equal(t, [][]any{{"a", int64(7)}, {"b", int64(8)}}, rowsOf(t, st))
}
