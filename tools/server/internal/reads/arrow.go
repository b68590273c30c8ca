package reads

import (
	"slices"

	"github.com/cistern/cistern/internal/arrowenc"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/tiers"
)

// arrowFlushBytes is a record batch that is written at once. A shorter one is likely the last, and may be the only one.
const arrowFlushBytes = 256 << 10

// arrowEncoder writes Arrow's IPC stream, with a record batch for each chunk of rows.
type arrowEncoder struct{ stream *arrowenc.Stream }

func (r *reply) startArrow(p *projection, withAbsent bool) {
	stream := p.arrow
	if withAbsent {
		stream = p.arrowWithFound
	}
	r.pending = stream().AppendStart(r.pending)
	r.encoder = arrowEncoder{stream()}
}

func (a arrowEncoder) encode(r *reply, rows *batch.Vectors) error {
	if bytes := nestedArrowBytes(rows); bytes > 0 {
		// The rows are built in buffers that double, and are then copied to pending.
		if err := tiers.CoverBuffer(r.claim, 3*bytes/2); err != nil {
			return err
		}
		r.pending = slices.Grow(r.pending, bytes+rows.Size())
	}
	r.pending = a.stream.AppendBatch(r.pending, rows)
	return r.flushIfOver(arrowFlushBytes)
}

func (a arrowEncoder) end(r *reply) error {
	r.pending = a.stream.AppendEnd(r.pending)
	return nil
}

func (arrowEncoder) appendFailure(dst, report []byte) []byte {
	return arrowenc.AppendFailure(dst, report)
}
