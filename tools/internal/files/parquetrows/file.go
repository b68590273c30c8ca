// Package parquetrows reads a Parquet file a row at a time.
//
// Arrow's library parses the footer, and inflates and decodes the pages. The rows are put together here, from each
// leaf column's values and levels. Arrow's record batches would copy a dictionary's value for every row that has
// it, so their size cannot be bounded, and they misread lists in the older layouts.
//
// The library may panic at damage, and so may any call here. An error that matches errs.ErrInvalid is about a sound
// file that no table can hold. A *ValueError is about one value. Any other is damage, or a failure to read.
package parquetrows

import (
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/schema"
)

// File is an open Parquet file.
type File struct {
	// Schema describes the columns in Arrow's terms, and has pandas' metadata if the file does.
	Schema *arrow.Schema
	// Unknown names the fields whose annotations are unknown, and which are read as their physical types.
	Unknown []string

	stored   *io.SectionReader
	reader   *parquetfile.Reader
	columns  []*node
	calendar calendar
	byDuckDB bool
}

// Open reads a file's footer.
func Open(stored *io.SectionReader) (*File, error) {
	meta, err := readFooter(stored)
	if err != nil {
		return nil, err
	}
	f := &File{stored: stored, calendar: calendarOf(meta.KeyValueMetadata()), byDuckDB: strings.HasPrefix(meta.GetCreatedBy(), "DuckDB")}
	if f.Unknown, err = loadSchema(meta); err != nil {
		return nil, err
	}
	if err := checkChunks(meta); err != nil {
		return nil, err
	}
	if f.columns, err = columnsOf(meta.Schema); err != nil {
		return nil, err
	}
	if err := applyWriterSchemas(f.columns, meta.KeyValueMetadata()); err != nil {
		return nil, err
	}
	var pandas arrow.Metadata
	if described := meta.KeyValueMetadata().FindValue(arrowconv.PandasKey); described != nil {
		pandas = arrow.NewMetadata([]string{arrowconv.PandasKey}, []string{*described})
	}
	f.Schema = arrow.NewSchema(fieldsOf(f.columns), &pandas)

	props := parquet.NewReaderProperties(nil)
	props.BufferedStreamEnabled = true // or a column's whole chunk is read at once
	props.PageStreamingEnabled = true
	props.MaxCompressedPageSize = min(stored.Size(), 4*schema.MaxRowBytes)
	f.reader, err = parquetfile.NewParquetReader(stored, parquetfile.WithReadProps(props), parquetfile.WithMetadata(meta))
	return f, err
}

// ValueError is about a value that its column cannot hold.
type ValueError struct {
	Row    int64 // counting from 1
	Column string
	Err    error
}

func (e *ValueError) Error() string {
	return fmt.Sprintf("row %d, column %q: %v", e.Row, e.Column, e.Err)
}

func (e *ValueError) Unwrap() error { return e.Err }
