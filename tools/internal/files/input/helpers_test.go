package input_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/input"
)

// table is all that a source gave.
type table struct {
	columns   []schema.Column
	rows      [][]any
	notes     string
	readTwice bool // a guess at the columns failed
}

func load(ctx context.Context, opts input.Options, paths ...string) (*table, error) {
	source, err := input.Open(ctx, paths, opts)
	if err != nil {
		return nil, err
	}
	got, err := readAll(ctx, source)
	if errors.Is(err, input.ErrReadAgain) {
		got, err = readAll(ctx, source)
		got.readTwice = true
	}
	closeErr := source.Close()
	if err == nil {
		err = closeErr
	}
	return got, err
}

func readAll(ctx context.Context, source *input.Source) (*table, error) {
	got := &table{columns: source.Columns()}
	err := source.Read(ctx, func(rows *batch.Vectors) error {
		for _, row := range cellRows(rows) {
			values := make([]any, len(row))
			for i := range row {
				if typ := &got.columns[i].Type; row[i].Null || cell.Valid(typ, &row[i]) {
					values[i] = cell.Value(&row[i], typ)
				} else {
					return fmt.Errorf("column %d has a cell that is no %s", i, typ)
				}
			}
			got.rows = append(got.rows, values)
		}
		return nil
	})
	got.notes = strings.Join(source.Notes(), "\n")
	return got, err
}

// cellRows lends the rows of vectors.
func cellRows(vectors *batch.Vectors) []cell.Row {
	rows := make([]cell.Row, vectors.Len())
	for i := range rows {
		for _, column := range vectors.Columns {
			rows[i] = append(rows[i], column.Cell(i))
		}
	}
	return rows
}

func mustLoad(t *testing.T, opts input.Options, paths ...string) *table {
	t.Helper()
	got, err := load(t.Context(), opts, paths...)
	require.NoError(t, err)
	return got
}

func requireRefused(t *testing.T, want string, opts input.Options, paths ...string) {
	t.Helper()
	_, err := load(t.Context(), opts, paths...)
	require.ErrorIs(t, err, errs.ErrInvalid, want)
	require.ErrorContains(t, err, want)
}

// String gives the schema and then a line for each row, with strings quoted.
func (t *table) String() string {
	var out strings.Builder
	for _, column := range t.columns {
		fmt.Fprintf(&out, "%s:%s ", column.Name, column.Type)
	}
	for _, row := range t.rows {
		out.WriteString("\n")
		for _, value := range row {
			switch value := value.(type) {
			case string:
				fmt.Fprintf(&out, "%q ", value)
			case time.Time:
				fmt.Fprintf(&out, "%s ", strings.TrimSuffix(value.Format("2006-01-02T15:04:05.999999"), "T00:00:00"))
			default:
				fmt.Fprintf(&out, "%v ", value)
			}
		}
	}
	return strings.TrimSpace(strings.ReplaceAll(out.String(), " \n", "\n"))
}

func (t *table) column(tb testing.TB, name string) (values []any) {
	tb.Helper()
	at, err := schema.Find(t.columns, name)
	require.NoError(tb, err)
	for _, row := range t.rows {
		values = append(values, row[at])
	}
	return values
}

// inTempDir moves the test to a new directory that holds the given names and contents, in turn.
func inTempDir(t testing.TB, files ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for ; len(files) > 0; files = files[2:] {
		put(t, files[0], files[1])
	}
}

func put(t testing.TB, name, content string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
	require.NoError(t, os.RemoveAll(name)) // truncating it would make some file systems flush
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

func gzipped(t testing.TB, content string) string {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(content))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

// typed returns options that give the types of columns, each as NAME=TYPE.
func typed(t testing.TB, specs ...string) input.Options {
	t.Helper()
	types := map[string]schema.Type{}
	for _, spec := range specs {
		name, text, _ := strings.Cut(spec, "=")
		typ, err := schema.ParseType(text)
		require.NoError(t, err)
		types[name] = typ
	}
	return input.Options{Types: types}
}
