// Package output writes rows as a text table, JSON Lines, CSV, Parquet, Arrow IPC or GeoJSON.
//
// Rows come as vectors. A Writer gathers them into pieces, encodes those on every core and writes them in order, so
// memory does not grow with the rows. Errors that the options or a value cause match errs.ErrInvalid.
package output

import (
	"fmt"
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
	// AlignRight names the columns of text that a table aligns as it does numbers.
	AlignRight []string
	// TerminalWidth is set if the rows go to a terminal. Control characters are then escaped, a table is
	// fitted to the width, and binary formats are refused.
	TerminalWidth int
}

func newFormat(out *sink, opts Options) (format, error) {
	if out.terminal && (opts.Format == Parquet || opts.Format == Arrow) {
		return nil, errs.Invalid("%s is binary, and the output is a terminal: pass --output FILE, or redirect it", opts.Format)
	}
	switch opts.Format {
	case Table:
		return &lines{out, newTable(opts)}, nil
	case JSONL:
		return &lines{out, jsonLines{object: NewObject(opts.Columns)}}, nil
	case CSV:
		return &lines{out, newCSV(opts.Columns, opts.ExactCSV)}, nil
	case Parquet:
		return newParquet(out, opts.Columns)
	case Arrow:
		return newArrow(out, opts.Columns, opts.ArrowStream)
	case GeoJSON:
		features, err := newGeoJSON(opts.Columns, opts.Geometry)
		return &lines{out, features}, err
	default:
		return nil, errs.Invalid("--format is %q, but must be one of %s", opts.Format, strings.Join(Formats(), ", "))
	}
}

func inColumn(name string, err error) error { return fmt.Errorf("column %q: %w", name, err) }
