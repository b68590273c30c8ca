package reads

import (
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/output"
)

const (
	rowGroupBytes = 4 << 20
	// parquetFlushBytes are held back, so that a short file has a length, and an early failure a status.
	parquetFlushBytes = 256 << 10
)

// parquetEncoder writes a row group at a time. A file that is cut short has no footer, so no reader opens it.
type parquetEncoder struct {
	columns []schema.Column
	stream  *output.ParquetStream // nil until it is needed
}

func (p *parquetEncoder) start(r *reply) (err error) {
	if p.stream == nil {
		p.stream, err = output.NewParquetStream(parquetSink{r}, p.columns, rowGroupBytes)
	}
	return err
}

func (p *parquetEncoder) encode(r *reply, rows *batch.Vectors) error {
	if err := p.start(r); err != nil {
		return err
	}
	bytes := p.stream.MostBytes(rows.Size() + nestedArrowBytes(rows))
	if err := tiers.CoverBuffer(r.claim, bytes/2); err != nil { // it claims twice as much
		return err
	}
	return p.stream.Write(rows)
}

func (p *parquetEncoder) end(r *reply) error {
	if err := p.start(r); err != nil {
		return err
	}
	return p.stream.Close()
}

func (*parquetEncoder) appendFailure(dst, report []byte) []byte { return append(dst, report...) }

// parquetSink adds to a reply, and does not copy a long row group.
type parquetSink struct{ *reply }

func (s parquetSink) Write(p []byte) (int, error) {
	if len(s.pending)+len(p) <= parquetFlushBytes {
		s.pending = append(s.pending, p...)
		return len(p), nil
	}
	if err := s.flushIfOver(0); err != nil {
		return 0, err
	}
	return s.out.Write(p)
}
