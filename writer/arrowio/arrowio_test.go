package arrowio_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
	"github.com/cistern/cistern/writer/arrowio"
)

var (
	events = arrow.NewSchema([]arrow.Field{
		{Name: "tags", Type: arrow.ListOf(arrow.BinaryTypes.String), Nullable: true},
		{Name: "id", Type: arrow.PrimitiveTypes.Uint16, Nullable: true},
		{Name: "at", Type: arrow.FixedWidthTypes.Timestamp_ns, Nullable: true},
	}, nil)
	byID = writer.Options{Key: []string{"id"}}
)

// eventBatches reads rows two at a time, and fails the test if any batch is left unreleased.
func eventBatches(t *testing.T, rows string) array.RecordReader {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	batches := array.NewJSONReader(strings.NewReader(rows), events, array.WithChunk(2), array.WithAllocator(allocator))
	t.Cleanup(func() {
		batches.Release()
		allocator.AssertSize(t, 0)
	})
	return batches
}

func TestWrite(t *testing.T) {
	ctx, st := t.Context(), store.Dir(t.TempDir())
	commit, err := arrowio.Write(ctx, st, eventBatches(t, `{"id":65535,"tags":["a",null]} {"id":2,"at":3000} {"id":1,"tags":[]}`), byID)
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 3}, []int64{commit.Version, commit.Rows})
	assert.Equal(t, [][]any{
		{[]any{}, int32(1), nil},
		{nil, int32(2), time.UnixMicro(3).UTC()},
		{[]any{"a", nil}, int32(65535), nil},
	}, rowsOf(t, st))
}

func rowsOf(t *testing.T, st store.Store) [][]any {
	t.Helper()
	table, err := reader.Open(t.Context(), st, nil)
	require.NoError(t, err)
	defer func() { require.NoError(t, table.Close()) }()
	rows, err := reader.Bind[reader.Key, []any](table)
	require.NoError(t, err)
	var got [][]any
	for row, err := range rows.Scan(t.Context(), reader.Query{}) {
		require.NoError(t, err)
		got = append(got, row)
	}
	return got
}

// mislabelled promises another schema than that of its batches.
type mislabelled struct{ array.RecordReader }

func (mislabelled) Schema() *arrow.Schema {
	fields := events.Fields()
	fields[2].Type = arrow.BinaryTypes.String
	return arrow.NewSchema(fields, nil)
}

// failing ends with an error.
type failing struct{ array.RecordReader }

var errLost = errors.New("connection lost")

func (failing) Err() error { return errLost }

func TestWriteCommitsNothingOnError(t *testing.T) {
	for _, c := range []struct {
		batches array.RecordReader
		kind    error
		want    string
	}{
		{eventBatches(t, `{"id":1} {"id":2} {"id":3,"at":1}`), writer.ErrInvalid, `row 3, column "at": 1970-01-01T00:00:00.000000001Z is finer ` +
			`than the microseconds that a timestamp holds: cast the column to microseconds`},
		{eventBatches(t, `{"id":1} {"id":2} {"id":null}`), writer.ErrInvalid, `row 3, column "id"`},
		{eventBatches(t, `{"id":1} {"id":2} {"id":1}`), writer.ErrDuplicateKey, "rows 1 and 3"},
		{mislabelled{eventBatches(t, `{"id":1}`)}, writer.ErrInvalid, `the reader's schema has "at" of utf8`},
		{failing{eventBatches(t, `{"id":1}`)}, errLost, "after row 1"},
	} {
		st := store.Dir(t.TempDir())
		_, err := arrowio.Write(t.Context(), st, c.batches, byID)
		require.ErrorIs(t, err, c.kind)
		require.ErrorContains(t, err, c.want)
		_, err = reader.Open(t.Context(), st, nil)
		require.ErrorIs(t, err, reader.ErrNoTable)
	}
}
