package reads

import (
	"context"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/tools/internal/files/output"
)

// textFlushBytes are written at a time, so that the client reads while the rest is encoded.
const textFlushBytes = 64 << 10

// A speller is an output.Object or an output.CSVRows.
type speller interface {
	Append(dst []byte, rows *batch.Vectors, row int) ([]byte, error)
	AppendClaimed(ctx context.Context, dst []byte, rows *batch.Vectors, row int) ([]byte, error)
	MostBytes(rows *batch.Vectors, row, enough int) int
}

// lineEncoder writes a line for each row, with any text around them.
type lineEncoder struct {
	speller speller
	// before goes ahead of the next row, and between ahead of all but the first.
	before, between, after, closing string
}

func (r *reply) startJSON(object *output.Object) {
	r.pending = append(r.pending, `{"rows":[`...)
	r.encoder = &lineEncoder{speller: object, before: "\n", between: ",\n", closing: "\n]}\n"}
}

func (r *reply) startJSONLines(object *output.Object) {
	r.encoder = &lineEncoder{speller: object, after: "\n"}
}

func (e *lineEncoder) encode(r *reply, rows *batch.Vectors) error {
	parts := min(rows.Size()/partBytes, rows.Len()-1)
	workers := takeSpareCores(min(parts-1, maxWorkers))
	if workers == 0 {
		return e.encodeRows(r, rows, 0, rows.Len())
	}
	defer leaveSpareCores(workers)
	if err := e.encodeRows(r, rows, 0, 1); err != nil {
		return err
	}
	return e.encodeInParts(r, rows, parts, workers)
}

func (e *lineEncoder) encodeRows(r *reply, rows *batch.Vectors, from, to int) error {
	for row := from; row < to; row++ {
		longer, err := e.speller.AppendClaimed(r.claim, append(r.pending, e.before...), rows, row)
		if err != nil {
			return err
		}
		r.pending = longer
		r.pending = append(r.pending, e.after...)
		e.before = e.between
		if err := r.flushIfOver(textFlushBytes); err != nil {
			return err
		}
	}
	return nil
}

func (e *lineEncoder) end(r *reply) error {
	r.pending = append(r.pending, e.closing...)
	return nil
}

func (e *lineEncoder) appendFailure(dst, report []byte) []byte {
	dst = append(dst, e.between...)
	return append(dst, report...)
}
