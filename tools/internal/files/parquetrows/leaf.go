package parquetrows

import (
	"errors"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/cistern/cistern/internal/cell"
)

// maxBatch is the most entries that a leaf decodes at once.
const maxBatch = 256

var errLevels = errors.New("its levels do not fit its schema, or those of the columns beside it")

// leaf reads one column chunk: a series of entries, each with its levels and, at the deepest level, a value.
//
// Values are lent from the page or the dictionary, so a batch takes no more room than those do. DELTA_BYTE_ARRAY is the
// exception: each value is built from the last, and may be as large as the page.
type leaf struct {
	column      *parquetschema.Column
	pages       parquetfile.PageReader
	newDecoder  func(parquetfile.ColumnChunkReader) decoder
	deltaBudget int  // for the bytes of one batch of DELTA_BYTE_ARRAY
	padsNulls   bool // as DuckDB does

	usual, widened *pageDecoder
	current        *pageDecoder
	leftInPage     int
	batchSize      int

	defs, reps       []int16 // all 0 where the column stores none
	entries, entryAt int
	values, valueAt  int
}

// decoder decodes batches of one physical type.
type decoder struct {
	// decode reads the next batch of at most size entries, and returns how many entries and values it has.
	decode func(size int64, defs, reps []int16) (entries int64, values int, err error)
	// value sets c to a value of the batch. Its bytes are lent until the next call of either function.
	value func(i int, c *cell.Cell) error
}

// pageDecoder is one of the library's column readers, which is handed a page at a time.
type pageDecoder struct {
	parquetfile.PageReader // the chunk's, for all but Next and Page
	decoder
	reader parquetfile.ColumnChunkReader
	handed bool
}

// Next implements parquetfile.PageReader. It lets the reader have the chunk's current page, once.
func (d *pageDecoder) Next() bool {
	handed := d.handed
	d.handed = false
	return handed
}

func (d *pageDecoder) takePage() error {
	d.handed = true
	d.reader.HasNext()
	return d.reader.Err()
}

var buffers = sync.Pool{New: func() any { return memory.NewResizableBuffer(memory.DefaultAllocator) }}

func (l *leaf) newPageDecoder(column *parquetschema.Column) *pageDecoder {
	d := &pageDecoder{PageReader: l.pages}
	//nolint:staticcheck // no other constructor takes the pages, which is how a page's encoding can choose its decoder
	d.reader = parquetfile.NewColumnReader(column, d, memory.DefaultAllocator, &buffers)
	d.decoder = l.newDecoder(d.reader)
	return d
}

// peek returns the levels of the next entry, which are -1 at the end of the chunk.
func (l *leaf) peek() (levels, error) {
	if l.entryAt == l.entries {
		if err := l.nextBatch(); err != nil {
			return levels{}, l.damaged(err)
		}
		if l.entries == 0 {
			return levels{-1, -1}, nil
		}
	}
	return levels{l.defs[l.entryAt], l.reps[l.entryAt]}, nil
}

// hasValue reports whether the next entry is already decoded, and is a value with these levels.
func (l *leaf) hasValue(at levels) bool {
	return l.entryAt < l.entries && l.valueAt < l.values && l.defs[l.entryAt] == at.def && l.reps[l.entryAt] == at.rep
}

func (l *leaf) damaged(err error) error { return fmt.Errorf("column %q: %w", l.column.Path(), err) }

func (l *leaf) nextBatch() error {
	l.entries = 0
	l.entryAt = 0
	l.valueAt = 0
	for l.leftInPage == 0 {
		if !l.pages.Next() {
			return l.pages.Err()
		}
		if err := l.startPage(l.pages.Page()); err != nil {
			return err
		}
	}
	entries, values, err := l.current.decode(int64(min(l.batchSize, l.leftInPage)), l.defs, l.reps)
	if err != nil {
		return err
	}
	if entries == 0 {
		return errors.New("a page has fewer values than its header says")
	}
	l.entries = int(entries)
	l.values = values
	l.leftInPage -= l.entries
	return nil
}

func (l *leaf) startPage(page parquetfile.Page) error {
	data, isData := page.(parquetfile.DataPage)
	if !isData {
		return l.usual.takePage() // a dictionary
	}
	if page.NumValues() == 0 {
		return nil
	}
	encoding := parquet.Encoding(page.Encoding())
	l.current = l.decoderFor(encoding)
	l.leftInPage = int(page.NumValues())
	l.batchSize = len(l.defs)
	if encoding == parquet.Encodings.DeltaByteArray {
		l.batchSize = min(l.batchSize, max(1, l.deltaBudget/max(1, int(data.UncompressedSize()))))
	}
	return l.current.takePage()
}

// decoderFor returns the decoder for a page. Two delta encodings go to that of a wider type, which stores them alike.
func (l *leaf) decoderFor(encoding parquet.Encoding) *pageDecoder {
	var wider parquet.Type
	switch physical := l.column.PhysicalType(); {
	case physical == parquet.Types.FixedLenByteArray && encoding == parquet.Encodings.DeltaByteArray:
		wider = parquet.Types.ByteArray // the library has no decoder for a fixed length
	case physical == parquet.Types.Int32 && encoding == parquet.Encodings.DeltaBinaryPacked:
		wider = parquet.Types.Int64 // DuckDB's differences may take 33 bits
	default:
		return l.usual
	}
	if l.widened == nil {
		node := parquetschema.MustPrimitive(parquetschema.NewPrimitiveNode(l.column.Name(), parquet.Repetitions.Required, wider, -1, -1))
		l.widened = l.newPageDecoder(parquetschema.NewColumn(node, l.column.MaxDefinitionLevel(), l.column.MaxRepetitionLevel()))
	}
	return l.widened
}

// skipPadding takes the surplus entries that DuckDB writes after a null of a fixed-size array: one for each further
// element that it would have had. They repeat below a value that is not there, so they can mean nothing else.
func (l *leaf) skipPadding(null levels) error {
	for {
		next, err := l.peek()
		if err != nil || next.def != null.def || next.rep <= null.rep {
			return err
		}
		l.entryAt++
	}
}
