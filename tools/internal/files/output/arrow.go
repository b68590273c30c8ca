package output

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/cistern/cistern/internal/arrowenc"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/schema"
)

const (
	arrowBatchBytes = 4 << 20
	// A piece makes room for all its rows once it has a reserveShare of them.
	reserveShare = 32
)

// binaryFormat is what Arrow and Parquet share. A part of either is no use, or could be taken for the whole.
type binaryFormat struct {
	out    *sink
	schema *arrowenc.Schema
}

func (binaryFormat) canStopShort() bool { return false }
func (binaryFormat) stopShort()         {}

// recordPiece gathers rows into a record batch of about some size.
type recordPiece struct {
	builder  *arrowenc.Builder
	target   int
	reserved bool
}

func (p *recordPiece) size() int  { return p.builder.Size() }
func (p *recordPiece) full() bool { return p.size() >= p.target }
func (p *recordPiece) reset()     { p.builder.Reset() }

func (p *recordPiece) add(v *batch.Vectors) {
	p.builder.Append(v)
	// Once the output is seen to be long, the buffers grow in one step, with some room for chance.
	if size := p.size(); !p.reserved && size >= p.target/reserveShare && size < p.target {
		p.builder.Reserve(1.15 * float64(p.target) / float64(size))
		p.reserved = true
	}
}

type arrowFormat struct {
	binaryFormat
	file interface {
		Write(arrow.RecordBatch) error
		Close() error
	}
}

func newArrow(out *sink, columns []schema.Column, stream bool) (_ *arrowFormat, err error) {
	a := &arrowFormat{binaryFormat: binaryFormat{out, arrowenc.NewSchema(columns)}}
	fields := ipc.WithSchema(a.schema.Arrow())
	if stream {
		a.file = ipc.NewWriter(out, fields)
	} else {
		a.file, err = ipc.NewFileWriter(out, fields)
	}
	return a, err
}

func (*arrowFormat) start() error    { return nil }
func (a *arrowFormat) finish() error { return a.file.Close() }

// stopShort serves the file layout too, which some readers take as a stream.
func (a *arrowFormat) stopShort() {
	if a.out.written > 0 {
		_ = a.out.write(arrowenc.AppendFailure(nil, []byte("CUT SHORT\n"))) // there is an error that says more
	}
}

func (a *arrowFormat) newPiece() piece {
	return &arrowPiece{recordPiece{builder: a.schema.NewBuilder(), target: arrowBatchBytes}, a}
}

type arrowPiece struct {
	recordPiece
	format *arrowFormat
}

// encode has nothing to do: the buffers are written as they are.
func (*arrowPiece) encode(int64) error { return nil }

func (p *arrowPiece) emit() error {
	err := p.format.file.Write(p.builder.Record())
	return cmp.Or(p.format.out.err, err)
}
