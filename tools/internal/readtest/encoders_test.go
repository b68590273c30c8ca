package readtest_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/arrowtest"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/arrowio"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/output"
)

// reading is some keys and queries, and what the model gives for them.
type reading struct {
	names   []string
	columns []schema.Column
	keys    []reader.Key
	queries []reader.Query
	// got has nil for an absent key.
	got, scanned [][]any
}

func (w *workload) reading() (r reading) {
	r.names, r.columns = w.projection(), w.model.columns
	if r.names != nil {
		r.columns = nil
		for _, name := range r.names {
			r.columns = append(r.columns, w.model.columns[w.position(name)])
		}
	}
	for range oneOf(w.dice, 1, 40) {
		key := w.probe()
		r.keys, r.got = append(r.keys, key), append(r.got, w.project(w.get(key), r.names))
	}
	r.queries = []reader.Query{w.query(), {Reverse: w.oneIn(2), Limit: oneOf(w.dice, 0, 300, 300)}, w.query()}
	for _, row := range w.scan(r.queries) {
		r.scanned = append(r.scanned, w.project(row, r.names))
	}
	return r
}

func (w *workload) checkArrow(t *testing.T, opened *reader.Table) {
	r := w.reading()
	rows, err := arrowio.Bind[reader.Key](opened, r.names...)
	require.NoError(t, err)

	record, err := rows.GetMany(t.Context(), r.keys)
	require.NoError(t, err)
	columns, want := arrowtest.WithFound(r.columns, r.got)
	tabletest.RequireSameRows(t, want, arrowtest.Rows(t, record, columns))

	records, err := rows.Scan(t.Context(), r.queries...)
	require.NoError(t, err)
	defer records.Release()
	tabletest.RequireSameRows(t, r.scanned, arrowtest.AllRows(t, records, r.columns), "%#v", r.queries)
}

var fileFormats = []string{output.CSV, output.JSONL, output.Table, output.Arrow, output.Parquet}

// checkOutput writes a get's rows and then a scan's, as the command line and the server do. Package output's own tests
// hold the spelling of text to a model, so here text must equal what that makes of the model's rows.
func (w *workload) checkOutput(t *testing.T, opened *reader.Table, format string) {
	r := w.reading()
	want := slices.Concat(slices.DeleteFunc(r.got, func(row []any) bool { return row == nil }), r.scanned)
	options := output.Options{Format: format, Columns: r.columns, ArrowStream: true}
	flushBytes := oneOf(w.dice, 1, 2000, output.WriteBytes)
	content, err := encode(t, options, func(out *output.Writer) error {
		return (*table.Table)(opened).Read(t.Context(), func(c *table.Call) error { return r.emit(t, c, flushBytes, out.Write) })
	})
	switch format {
	case output.Arrow:
		require.NoError(t, err)
		records, err := ipc.NewReader(bytes.NewReader(content))
		require.NoError(t, err)
		tabletest.RequireSameRows(t, want, arrowtest.AllRows(t, records, r.columns))
	case output.Parquet:
		require.NoError(t, err)
		whole, err := pqarrow.ReadTable(t.Context(), bytes.NewReader(content), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
		require.NoError(t, err)
		tabletest.RequireSameRows(t, want, arrowtest.AllRows(t, array.NewTableReader(whole, 0), r.columns))
	default:
		wantContent, wantErr := encode(t, options, func(out *output.Writer) error { return out.Write(tabletest.Vectors(t, r.columns, want...)) })
		require.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(err)) // JSON refuses a string that is not UTF-8
		require.Equal(t, string(wantContent), string(content))
	}
}

func encode(t *testing.T, options output.Options, fill func(*output.Writer) error) ([]byte, error) {
	var content bytes.Buffer
	out, err := output.New(&content, options)
	require.NoError(t, err)
	if err = fill(out); err != nil {
		err = out.Abandon(err)
	} else {
		err = out.Close()
	}
	return content.Bytes(), err
}

func (r *reading) emit(t *testing.T, c *table.Call, flushBytes int, emit func(*batch.Vectors) error) error {
	s := c.Version().Schema
	var slots []int
	for _, column := range r.columns {
		slot, err := s.Slot(column.Name)
		require.NoError(t, err)
		slots = append(slots, slot)
	}
	keys := make([]cell.Row, len(r.keys))
	for i, key := range r.keys {
		keys[i] = make(cell.Row, len(key))
		require.NoError(t, bind.Operands(keys[i], key, s.Key))
	}
	queries := make([]query.Query, len(r.queries))
	for i := range queries {
		require.NoError(t, queries[i].Compile(s, (*query.Spec)(&r.queries[i])))
	}
	vectors := batch.NewVectors(s, slots)
	if err := c.StreamKeys(t.Context(), keys, vectors, flushBytes, emit); err != nil {
		return err
	}
	return c.ScanVectors(t.Context(), queries, vectors, flushBytes, emit)
}
