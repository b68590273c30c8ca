package output

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/cistern/cistern/internal/arrowenc"
	"github.com/cistern/cistern/schema"
)

const (
	rowGroupBytes = 12 << 20
	// pageBytes stay in a core's cache while they are encoded and compressed.
	pageBytes = 256 << 10
	// valuesAtOnce go into a page between two checks of its size.
	valuesAtOnce = 8192
	parquetMagic = "PAR1"
)

// parquetFormat has each row group written as a file of its own, in memory, since Arrow's writer uses one core. It then
// joins their pages, and their footers.
type parquetFormat struct {
	binaryFormat
	footer *metadata.FileMetaData
}

func newParquet(out *sink, columns []schema.Column) (*parquetFormat, error) {
	p := &parquetFormat{binaryFormat: binaryFormat{out, arrowenc.NewSchema(columns)}}
	empty, err := pqarrow.NewFileWriter(p.schema.Arrow(), io.Discard, nil, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	p.footer, err = closeParquet(empty)
	return p, err
}

func closeParquet(file *pqarrow.FileWriter) (*metadata.FileMetaData, error) {
	if err := file.Close(); err != nil {
		return nil, err
	}
	return file.FileMetadata()
}

func (p *parquetFormat) start() error { return p.out.write([]byte(parquetMagic)) }

func (p *parquetFormat) finish() error {
	start := p.out.written
	if _, err := p.footer.WriteTo(p.out, nil); err != nil {
		return err
	}
	length := binary.LittleEndian.AppendUint32(nil, uint32(p.out.written-start))
	return p.out.write(append(length, parquetMagic...))
}

func (p *parquetFormat) newPiece() piece { return p.newRowGroup(rowGroupBytes) }

func (p *parquetFormat) newRowGroup(bytes int) *rowGroup {
	return &rowGroup{recordPiece: recordPiece{builder: p.schema.NewParquetBuilder(), target: bytes}, format: p}
}

type rowGroup struct {
	recordPiece
	format *parquetFormat
	file   bytes.Buffer
	// footer is nil if encoding failed.
	footer *metadata.FileMetaData
}

func (g *rowGroup) encode(int64) error {
	g.footer = nil
	g.file.Reset()
	if g.file.Cap() == 0 {
		g.file.Grow(g.size() + g.size()/8)
	}
	record := g.builder.Record()
	file, err := pqarrow.NewFileWriter(record.Schema(), &g.file, g.properties(record), pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	if err := file.Write(record); err != nil {
		return err
	}
	g.footer, err = closeParquet(file)
	return err
}

func (g *rowGroup) properties(record arrow.RecordBatch) *parquet.WriterProperties {
	chosen := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Snappy),
		parquet.WithDataPageSize(pageBytes),
		parquet.WithBatchSize(valuesAtOnce),
		parquet.WithDictionaryDefault(false),
	}
	for i, leaf := range leavesOf(record) {
		path := g.format.footer.Schema.Column(i).Path()
		if repeatsOften(leaf) {
			chosen = append(chosen, parquet.WithDictionaryFor(path, true))
		}
		// Statistics leave NaN out, so a reader that takes it for the greatest number, as DuckDB does, would skip its row.
		if hasNaN(leaf) {
			chosen = append(chosen, parquet.WithStatsFor(path, false))
		}
	}
	return parquet.NewWriterProperties(chosen...)
}

func hasNaN(leaf arrow.Array) bool {
	switch leaf := leaf.(type) {
	case *array.Float32:
		return slices.ContainsFunc(leaf.Values(), func(v float32) bool { return v != v })
	case *array.Float64:
		return slices.ContainsFunc(leaf.Values(), math.IsNaN)
	default:
		return false
	}
}

func (g *rowGroup) emit() error {
	if g.footer == nil {
		return nil
	}
	whole := g.format.footer
	g.moveBy(g.format.out.written - int64(len(parquetMagic)))
	if err := whole.AppendRowGroups(g.footer); err != nil {
		return err
	}
	file := g.file.Bytes()
	return g.format.out.write(file[len(parquetMagic) : len(file)-g.footerBytes()])
}

// footerBytes returns how much of the group's own file follows its pages.
func (g *rowGroup) footerBytes() int {
	const endBytes = 4 + len(parquetMagic)
	file := g.file.Bytes()
	return int(binary.LittleEndian.Uint32(file[len(file)-endBytes:])) + endBytes
}

// moveBy adds to every offset in the footer. Pages have none.
func (g *rowGroup) moveBy(bytes int64) {
	move := func(offset *int64) {
		if offset != nil && *offset > 0 {
			*offset += bytes
		}
	}
	for _, group := range g.footer.RowGroups {
		group.Ordinal = nil // it is for encryption, and stops at 32,767
		move(group.FileOffset)
		for _, chunk := range group.Columns {
			move(&chunk.FileOffset)
			move(&chunk.MetaData.DataPageOffset)
			move(chunk.MetaData.DictionaryPageOffset)
		}
	}
}
