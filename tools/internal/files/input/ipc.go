package input

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

const (
	arrowFileMagic   = "ARROW1\x00\x00"
	arrowStreamMagic = "\xff\xff\xff\xff"

	maxInflatedBytes = 2 << 30 // of one compressed buffer
)

func (f *file) openIPC(_ context.Context, stored *io.SectionReader) (*typedFile, error) {
	opened, err := openBatches(stored)
	if err != nil {
		return nil, err
	}
	return &typedFile{schema: opened.schema, start: func(columns []schema.Column) typedRows {
		return &ipcRows{batches: opened, decoder: arrowconv.Decoder{Columns: columns, DropNanos: f.settings.DropNanos}}
	}}, nil
}

// batches is an open Arrow file or stream.
type batches struct {
	schema *arrow.Schema
	// next returns a batch, lent until the next call, or nil at the end; and the share of the file that is done.
	next func() (batch arrow.RecordBatch, done float64, err error)
}

type ipcRows struct {
	batches  *batches
	decoder  arrowconv.Decoder
	size, at int // rows of the current batch
	taken    int64
	share    float64
}

func (r *ipcRows) next() (cell.Row, error) {
	for r.at == r.size {
		batch, share, err := r.batches.next()
		if batch == nil || err != nil {
			return nil, err
		}
		if err := r.decoder.Reset(batch); err != nil {
			return nil, err
		}
		r.size = max(0, int(batch.NumRows()))
		r.at = 0
		r.share = share
	}
	row, column, err := r.decoder.Row(r.at)
	r.at++
	r.taken++
	if err != nil {
		return nil, &valueError{error: err, row: r.taken, column: column}
	}
	return row, nil
}

func (r *ipcRows) done() float64 { return r.share }

func (*ipcRows) close() {}

func openBatches(stored *io.SectionReader) (*batches, error) {
	magic, err := head(io.NewSectionReader(stored, 0, stored.Size()), len(arrowFileMagic))
	if err != nil {
		return nil, err
	}
	limits := []ipc.Option{
		ipc.WithBodySizeLimit(stored.Size()), // the default would refuse a large batch that is sound
		ipc.WithAllocator(boundedAllocator{memory.DefaultAllocator, max(stored.Size(), maxInflatedBytes)}),
	}
	if string(magic) == arrowFileMagic {
		if err := checkFileSchema(stored); err != nil {
			return nil, err
		}
		return openIPCFile(stored, limits)
	}
	if err := checkStreamSchema(stored, bytes.HasPrefix(magic, []byte(arrowStreamMagic))); err != nil {
		return nil, err
	}
	return openIPCStream(stored, limits)
}

func openIPCFile(stored *io.SectionReader, limits []ipc.Option) (*batches, error) {
	reader, err := ipc.NewFileReader(stored, limits...)
	if err != nil {
		return nil, err
	}
	taken := 0
	return &batches{schema: reader.Schema(), next: func() (arrow.RecordBatch, float64, error) {
		if taken == reader.NumRecords() {
			return nil, 1, nil
		}
		batch, err := reader.RecordBatch(taken)
		taken++
		return batch, float64(taken) / float64(reader.NumRecords()), err
	}}, nil
}

func openIPCStream(stored *io.SectionReader, limits []ipc.Option) (*batches, error) {
	stream := &exactReader{r: stored}
	reader, err := ipc.NewReader(stream, limits...)
	if err != nil {
		return nil, err
	}
	return &batches{schema: reader.Schema(), next: func() (arrow.RecordBatch, float64, error) {
		switch {
		case reader.Next():
			return reader.RecordBatch(), float64(stream.offset) / float64(stored.Size()), nil
		case reader.Err() == nil && stream.offset < stored.Size():
			return nil, 1, errors.New("more data follows the end of its stream")
		}
		return nil, 1, reader.Err()
	}}, nil
}

// exactReader fails at the end of its input. Arrow stops at a stream's end marker, but would also take a
// stream that was cut between two batches for a whole one.
type exactReader struct {
	r      io.Reader
	offset int64
}

func (e *exactReader) Read(b []byte) (int, error) {
	n, err := e.r.Read(b)
	e.offset += int64(n)
	if errors.Is(err, io.EOF) {
		err = errors.New("its stream has no end marker")
	}
	return n, err
}
