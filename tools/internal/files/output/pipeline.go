package output

import (
	"cmp"

	"github.com/cistern/cistern/internal/batch"
)

// A piece is some consecutive rows on their way out. One goroutine has it at a time. It is filled, encoded, emitted,
// and then reset for more rows.
type piece interface {
	// add takes some rows, none of them absent. It may trade memory with v.
	add(v *batch.Vectors)
	// size is about how many bytes the rows take, and full whether that is enough to be worth a goroutine.
	size() int
	full() bool
	// encode runs beside that of other pieces. before counts the rows that they have ahead of this one's.
	encode(before int64) error
	// emit writes what was encoded. It runs after that of the piece before.
	emit() error
	reset()
}

const (
	// mostBytesUnderWay bounds the pieces that are being encoded or wait their turn, unless there is only one.
	mostBytesUnderWay = 128 << 20
	// mostKeptBytes is the largest piece whose memory is used again.
	mostKeptBytes = 2 * rowGroupBytes
)

// job takes a piece through the pipeline.
type job struct {
	piece
	before int64
	err    error
}

func (j *job) Work() { j.err = j.encode(j.before) }

// Finish emits even after a failure, since text goes out up to the row that failed.
func (j *job) Finish() error { return cmp.Or(j.emit(), j.err) }
