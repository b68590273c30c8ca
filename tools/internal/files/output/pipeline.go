package output

import (
	"cmp"
	"runtime"
	"slices"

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

// pipeline encodes pieces on every core and emits them in order. Each has a goroutine of its own, so none is left once
// wait returns.
type pipeline struct {
	underWay []*job // oldest first
	bytes    int
	spare    []piece
	// err is the failure of the earliest piece that is known to have failed. No later one is emitted.
	err error
}

type job struct {
	piece
	bytes int
	done  chan struct{}
	err   error // this piece's or an earlier one's; read it after done
}

// send starts a piece on its way, once there is room for it.
func (p *pipeline) send(next piece, before int64) {
	j := &job{piece: next, bytes: next.size(), done: make(chan struct{})}
	// One more than the cores can be written while the others are encoded.
	for len(p.underWay) > runtime.GOMAXPROCS(0) || len(p.underWay) > 0 && p.bytes+j.bytes > mostBytesUnderWay {
		p.retireOldest()
	}
	if p.err != nil {
		return
	}
	var previous *job
	if len(p.underWay) > 0 {
		previous = p.underWay[len(p.underWay)-1]
	}
	p.underWay = append(p.underWay, j)
	p.bytes += j.bytes
	go j.run(before, previous)
}

func (j *job) run(before int64, previous *job) {
	defer close(j.done)
	err := j.encode(before)
	if previous != nil {
		<-previous.done
		if previous.err != nil {
			j.err = previous.err
			return
		}
	}
	j.err = cmp.Or(j.emit(), err) // text goes out up to the row that failed
}

// finish encodes and emits the last piece on the caller's goroutine, so a short output starts none.
func (p *pipeline) finish(last piece, before int64) error {
	err := last.encode(before)
	if earlier := p.wait(); earlier != nil {
		return earlier
	}
	p.err = cmp.Or(last.emit(), err)
	return p.err
}

// wait returns when every piece has been emitted or dropped.
func (p *pipeline) wait() error {
	for len(p.underWay) > 0 {
		p.retireOldest()
	}
	return p.err
}

// poll retires the pieces that are done, without waiting.
func (p *pipeline) poll() error {
	for len(p.underWay) > 0 {
		select {
		case <-p.underWay[0].done:
			p.retireOldest()
		default:
			return p.err
		}
	}
	return p.err
}

func (p *pipeline) retireOldest() {
	j := p.underWay[0]
	<-j.done
	p.underWay = slices.Delete(p.underWay, 0, 1)
	p.bytes -= j.bytes
	p.err = cmp.Or(p.err, j.err)
	if j.bytes <= mostKeptBytes {
		j.reset()
		p.spare = append(p.spare, j.piece)
	}
}

// takeSpare returns an empty piece that has been used, or nil.
func (p *pipeline) takeSpare() piece {
	if len(p.spare) == 0 {
		return nil
	}
	last := len(p.spare) - 1
	spare := p.spare[last]
	p.spare = slices.Delete(p.spare, last, last+1)
	return spare
}
