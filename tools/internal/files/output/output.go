// Package output writes rows as a text table, JSON Lines, CSV, Parquet, Arrow IPC or GeoJSON.
//
// A row is a []any of the Go values that package schema lists. Every format streams, so memory does not grow
// with the rows. Errors that the options or a value cause match errs.ErrInvalid.
package output

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// The formats.
const (
	Table   = "table"
	JSONL   = "jsonl"
	CSV     = "csv"
	Parquet = "parquet"
	Arrow   = "arrow"
	GeoJSON = "geojson"
)

// Formats returns the name of every format.
func Formats() []string { return []string{Table, JSONL, CSV, Parquet, Arrow, GeoJSON} }

var formatsByExtension = map[string]string{
	".txt": Table, ".jsonl": JSONL, ".ndjson": JSONL, ".json": JSONL, ".csv": CSV,
	".parquet": Parquet, ".arrow": Arrow, ".feather": Arrow, ".geojson": GeoJSON,
}

// FormatOf returns the format that a file's extension stands for, or "" if there is none.
func FormatOf(path string) string { return formatsByExtension[strings.ToLower(filepath.Ext(path))] }

// Options say how to write rows. Messages call an option by the flag in its comment.
type Options struct {
	Format  string // --format
	Columns []schema.Column

	Geometry string // --geometry: the column of WKT or WKB that GeoJSON needs
	ExactCSV bool   // --exact-csv: leave text alone even if a spreadsheet would run it
	// ArrowStream chooses Arrow's stream layout, which can be read from a pipe, over its file layout.
	ArrowStream bool
	// ArrowBatchBytes is about the size of each of Arrow's batches: 4 MiB by default.
	ArrowBatchBytes int
	// TerminalWidth is set if the rows go to a terminal. Control characters are then escaped, a table is
	// fitted to the width, and binary formats are refused.
	TerminalWidth int
}

// Writer writes rows in one format. It is for one goroutine.
type Writer struct {
	encoder encoder
	sink    *sink
	rows    int64
}

// encoder is one format. It need not check its writes: the sink remembers a failure.
type encoder interface {
	encode(row []any) error
	finish() error
}

// New starts the output. It keeps opts.Columns.
func New(w io.Writer, opts Options) (*Writer, error) {
	out := &sink{buffer: bufio.NewWriterSize(w, 64<<10), terminal: opts.TerminalWidth > 0}
	if out.terminal && (opts.Format == Parquet || opts.Format == Arrow) {
		return nil, errs.Invalid("%s is binary, and the output is a terminal: pass --output FILE, or redirect it", opts.Format)
	}
	var format encoder
	var err error
	switch opts.Format {
	case Table:
		format = newTable(out, opts.Columns, opts.TerminalWidth)
	case JSONL:
		format = &jsonLines{out: out, object: NewObject(opts.Columns)}
	case CSV:
		format = newCSV(out, opts.Columns, opts.ExactCSV)
	case Parquet:
		format, err = newParquet(out, opts.Columns)
	case Arrow:
		format, err = newArrow(out, opts.Columns, opts.ArrowStream, cmp.Or(opts.ArrowBatchBytes, arrowBatchBytes))
	case GeoJSON:
		format, err = newGeoJSON(out, opts.Columns, opts.Geometry)
	default:
		err = errs.Invalid("--format is %q, but must be one of %s", opts.Format, strings.Join(Formats(), ", "))
	}
	if err != nil {
		return nil, err
	}
	return &Writer{encoder: format, sink: out}, nil
}

// Write adds a row, which it neither keeps nor changes.
func (w *Writer) Write(row []any) error {
	w.rows++
	if err := w.encoder.encode(row); err != nil {
		return fmt.Errorf("output row %d: %w", w.rows, err)
	}
	return w.sink.err
}

// Close completes the output. It does not close the io.Writer.
func (w *Writer) Close() error {
	err := w.encoder.finish()
	return cmp.Or(w.sink.buffer.Flush(), err)
}

// Abandon ends the output after a failure: text stops at the end of a line, and nothing gets the closing
// bytes that would make it look complete.
func (w *Writer) Abandon() {
	if w.rows > 0 {
		_ = w.sink.buffer.Flush() // the caller has an error that says more
	}
}

// Defused counts the CSV cells that were given an apostrophe, so that no spreadsheet runs them.
func (w *Writer) Defused() int64 {
	if csv, ok := w.encoder.(*csvLines); ok {
		return csv.defused
	}
	return 0
}

// sink buffers the output and keeps a write's error to itself, so that the caller gets it as it was, whatever
// a library would have made of it.
type sink struct {
	buffer   *bufio.Writer // fails for good once it has failed
	terminal bool
	err      error
}

func (s *sink) Write(p []byte) (int, error) {
	_, s.err = s.buffer.Write(p)
	return len(p), nil
}

func (s *sink) writeLine(line []byte) {
	if s.terminal {
		line = []byte(Printable(string(line)))
	}
	_, _ = s.buffer.Write(line)
	s.err = s.buffer.WriteByte('\n')
}

func inColumn(name string, err error) error { return fmt.Errorf("column %q: %w", name, err) }
