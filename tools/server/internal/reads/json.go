package reads

import (
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/tools/internal/files/output"
)

// jsonFlushBytes are written at a time, so that the client reads while the rest is encoded.
const jsonFlushBytes = 64 << 10

// jsonEncoder writes a line for each row, within {"rows": [...]} unless the reply is JSON Lines.
type jsonEncoder struct {
	object *output.Object
	// before goes ahead of the next row, and between ahead of all but the first.
	before, between, after, closing string
}

func (r *reply) startJSON(p *projection) {
	r.pending = append(r.pending, `{"rows":[`...)
	r.encoder = &jsonEncoder{object: p.object, before: "\n", between: ",\n", closing: "\n]}\n"}
}

func (r *reply) startJSONLines(p *projection) {
	r.encoder = &jsonEncoder{object: p.object, after: "\n"}
}

func (j *jsonEncoder) encode(r *reply, rows *batch.Vectors) error {
	parts := min(rows.Size()/partBytes, rows.Len()-1)
	workers := takeSpareCores(min(parts-1, maxWorkers))
	if workers == 0 {
		return j.encodeRows(r, rows, 0, rows.Len())
	}
	defer leaveSpareCores(workers)
	if err := j.encodeRows(r, rows, 0, 1); err != nil {
		return err
	}
	return j.encodeInParts(r, rows, parts, workers)
}

func (j *jsonEncoder) encodeRows(r *reply, rows *batch.Vectors, from, to int) error {
	for row := from; row < to; row++ {
		longer, err := j.object.AppendClaimed(r.claim, append(r.pending, j.before...), rows, row)
		if err != nil {
			return err
		}
		r.pending = longer
		r.pending = append(r.pending, j.after...)
		j.before = j.between
		if err := r.flushIfOver(jsonFlushBytes); err != nil {
			return err
		}
	}
	return nil
}

func (j *jsonEncoder) appendEnd(dst []byte) []byte { return append(dst, j.closing...) }

func (j *jsonEncoder) appendFailure(dst, report []byte) []byte {
	dst = append(dst, j.between...)
	return append(dst, report...)
}
