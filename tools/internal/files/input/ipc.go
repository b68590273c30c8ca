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
	"github.com/cistern/cistern/schema"
)

const (
	arrowFileMagic   = "ARROW1\x00\x00"
	arrowStreamMagic = "\xff\xff\xff\xff"

	maxInflatedBytes = 2 << 30 // of one compressed buffer
)

func (f *file) openIPC(stored *io.SectionReader) (*typedFile, error) {
	opened, err := openBatches(stored)
	if err != nil {
		return nil, err
	}
	rows := &ipcRows{batches: opened, decoder: arrowconv.Decoder{DropNanos: f.settings.DropNanos}, parts: new(arrowconv.Parts)}
	var fields []arrow.Field
	var names []string
	for i, field := range opened.schema.Fields() {
		names = append(names, field.Name)
		if f.wants(field.Name) {
			fields = append(fields, field)
			rows.wanted = append(rows.wanted, i)
		}
	}
	return &typedFile{
		description: &description{allNames: names},
		schema:      arrow.NewSchema(fields, new(opened.schema.Metadata())),
		expect:      f.expectAll,
		start: func(_ context.Context, columns []schema.Column) typedRows {
			rows.columns = columns
			return rows
		},
	}, nil
}

// batches is an open Arrow file or stream.
type batches struct {
	schema *arrow.Schema
	// next returns a batch for the caller to keep, or nil at the end; and the share of the file that is done.
	next func() (batch arrow.RecordBatch, done float64, err error)
	// close returns when nothing uses the file.
	close func()
}

type ipcRows struct {
	batches *batches
	wanted  []int // the positions of the columns
	columns []schema.Column
	decoder arrowconv.Decoder

	parts *arrowconv.Parts // of the current batch
	share float64
}

func (r *ipcRows) advance() (left int64, rowBytes int, _ error) {
	for r.parts.Left() == 0 {
		r.parts = new(arrowconv.Parts)
		batch, share, err := r.batches.next()
		if batch == nil || err != nil {
			return 0, 0, err
		}
		arrays := make([]arrow.Array, len(r.wanted))
		for i, at := range r.wanted {
			arrays[i] = batch.Column(at)
		}
		if r.parts, err = r.decoder.Parts(arrays, batch.NumRows(), r.columns); err != nil {
			return 0, 0, err
		}
		r.share = share
	}
	return r.parts.Left(), r.parts.RowBytes(), nil
}

func (r *ipcRows) next(rows int) []arrowconv.Reader { return r.parts.Next(rows) }

func (r *ipcRows) done() float64 { return r.share }

func (r *ipcRows) close() { r.batches.close() }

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
	ahead := newBatchesAhead(reader)
	return &batches{schema: reader.Schema(), next: ahead.next, close: ahead.loading.Wait}, nil
}

func openIPCStream(stored *io.SectionReader, limits []ipc.Option) (*batches, error) {
	stream := &exactReader{r: stored}
	reader, err := ipc.NewReader(stream, limits...)
	if err != nil {
		return nil, err
	}
	return &batches{schema: reader.Schema(), close: func() {}, next: func() (arrow.RecordBatch, float64, error) {
		switch {
		case reader.Next():
			reader.RecordBatch().Retain()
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
