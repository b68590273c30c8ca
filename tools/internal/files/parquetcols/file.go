// Package parquetcols reads a Parquet file into column vectors, on every core.
//
// Arrow's library parses the footer, inflates pages, and decodes the rarer encodings. The rest is here. Arrow's record
// batches would copy a dictionary's value for every row that has it, so their size cannot be bounded, and they misread
// lists in the older layouts.
//
//	fetch.go        reads the stored bytes, well ahead
//	pages.go        cuts a column chunk into pages, and checks and inflates those a little ahead
//	leaf.go         decodes a chunk's levels, and its values through values.go and convert.go
//	assemble.go     puts a nested column together from its leaves
//	group.go        lets the slices of a row group follow each other through its columns
//
// Open may panic at damage, as the library does. An error that matches errs.ErrInvalid is about a sound file that no table
// can hold. An *arrowconv.ValueError is about one value. Any other but a *ReadError is damage, or a failure of the spool.
package parquetcols

import (
	"io"
	"iter"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/cistern/cistern/internal/arrowconv"
)

// File is an open Parquet file.
type File struct {
	// Names are those of all its columns, wanted or not.
	Names []string
	// Schema describes the wanted columns in Arrow's terms, and has pandas' metadata if the file does.
	Schema *arrow.Schema
	// Unknown names the fields whose annotations are unknown, and which are read as their physical types.
	Unknown []string

	stored       *io.SectionReader
	meta         *metadata.FileMetaData
	columns      []*node
	calendar     calendar
	byDuckDB     bool
	chunkPadding int64
}

// Open reads a file's footer. Columns that are not wanted are never read, and may have any type.
func Open(stored *io.SectionReader, wanted func(name string) bool) (*File, error) {
	meta, err := readFooter(stored)
	if err != nil {
		return nil, err
	}
	f := &File{stored: stored, meta: meta, calendar: calendarOf(meta.KeyValueMetadata()), byDuckDB: strings.HasPrefix(meta.GetCreatedBy(), "DuckDB")}
	f.chunkPadding = chunkPadding(meta)
	if f.Names, err = dropUnwanted(meta, wanted); err != nil {
		return nil, err
	}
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
	return f, nil
}

// Chunks yields where each wanted column chunk starts and ends, as the footer has it, a row group after another.
func (f *File) Chunks() iter.Seq2[int64, int64] {
	return func(yield func(start, end int64) bool) {
		for _, group := range f.meta.RowGroups {
			for _, chunk := range group.Columns {
				start := chunkStart(chunk.MetaData.DataPageOffset, chunk.MetaData.GetDictionaryPageOffset())
				if !yield(start, start+chunk.MetaData.TotalCompressedSize+f.chunkPadding) {
					return
				}
			}
		}
	}
}

// LargestGroupBytes returns the most that the wanted pages of one row group inflate to, up to 1 GiB.
func (f *File) LargestGroupBytes() int {
	var largest float64
	for index := range f.meta.RowGroups {
		largest = max(largest, f.inflatedBytes(index))
	}
	return int(min(largest, 1<<30))
}

// inflatedBytes returns those of a row group's pages. Damage may make it any size.
func (f *File) inflatedBytes(group int) (bytes float64) {
	for _, chunk := range f.meta.RowGroups[group].Columns {
		bytes += float64(max(1, chunk.MetaData.TotalUncompressedSize))
	}
	return bytes
}

// chunkStart takes the offsets of a chunk's first data page, and of its dictionary page or 0.
func chunkStart(data, dictionary int64) int64 {
	if dictionary > 0 && dictionary < data {
		return dictionary
	}
	return data
}
