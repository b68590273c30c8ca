package reads

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/tools/internal/files/output"
	"github.com/cistern/cistern/tools/server/internal/admission"
)

// Spelling numbers takes most of a text reply's time, so a long chunk of rows is cut into parts, which spare cores
// encode ahead of the request's own goroutine.
const (
	// partBytes is the size of a part's rows before they are encoded.
	partBytes = 24 << 10
	// A part's text is outside any claim, so it ends early once it has maxPartTextBytes, or at a large row.
	maxPartTextBytes = 128 << 10
	maxWorkers       = 3
)

var (
	// spareCores bounds the workers of all replies, and so the memory of their parts.
	spareCores = admission.NewGate(runtime.GOMAXPROCS(0)-1, "encoders")
	partTexts  = sync.Pool{New: func() any { return new([]byte) }}
)

// part is some consecutive rows. Whoever takes it sets text and stopped, and then closes done.
type part struct {
	from, to int
	text     *[]byte
	stopped  int // the first row that text does not have
	done     chan struct{}
}

// sharedChunk is rows that several goroutines encode.
type sharedChunk struct {
	encoder *lineEncoder
	rows    *batch.Vectors
	parts   []part
	taken   atomic.Int64
}

// encodeInParts does what encodeRows would for the rows after the first, which may be the reply's first
// and so have no comma before it.
func (e *lineEncoder) encodeInParts(r *reply, rows *batch.Vectors, parts, workers int) error {
	chunk := &sharedChunk{encoder: e, rows: rows, parts: make([]part, parts)}
	for i := range chunk.parts {
		from := 1 + i*(rows.Len()-1)/parts
		to := 1 + (i+1)*(rows.Len()-1)/parts
		chunk.parts[i] = part{from: from, to: to, stopped: from, done: make(chan struct{})}
	}
	defer chunk.stop()
	for range workers {
		go chunk.work()
	}
	for i := range chunk.parts {
		p := &chunk.parts[i]
		chunk.workUntil(p.done)
		r.pending = append(r.pending, *p.text...)
		partTexts.Put(p.text)
		if err := e.encodeRows(r, rows, p.stopped, p.to); err != nil {
			return err
		}
		if err := r.flushIfOver(textFlushBytes); err != nil {
			return err
		}
	}
	return nil
}

// takeSpareCores returns how many it has entered spareCores for.
func takeSpareCores(most int) (taken int) {
	for taken < most && spareCores.Enter() == nil {
		taken++
	}
	return taken
}

func leaveSpareCores(taken int) {
	for range taken {
		spareCores.Leave()
	}
}

func (c *sharedChunk) work() {
	// A panic here would end the process. The request's goroutine encodes the part's rows again, and there the same panic
	// ends only the request.
	defer func() { _ = recover() }()
	for c.encodeNext() {
	}
}

// workUntil encodes parts for as long as there are any, in place of waiting.
func (c *sharedChunk) workUntil(done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		default:
		}
		if !c.encodeNext() {
			<-done
			return
		}
	}
}

// encodeNext reports false if every part has been taken.
func (c *sharedChunk) encodeNext() bool {
	next := int(c.taken.Add(1)) - 1
	if next >= len(c.parts) {
		return false
	}
	p := &c.parts[next]
	defer close(p.done)
	p.text = partTexts.Get().(*[]byte)
	*p.text = (*p.text)[:0]

	e := c.encoder
	text := *p.text
	row := p.from
	for row < p.to && len(text) < maxPartTextBytes && e.speller.MostBytes(c.rows, row, output.LargeRowBytes) <= output.LargeRowBytes {
		longer, err := e.speller.Append(append(text, e.between...), c.rows, row)
		if err != nil {
			break // encodeRows will report it in its turn
		}
		text = longer
		text = append(text, e.after...)
		row++
	}
	*p.text = text
	p.stopped = row
	return true
}

// stop returns once no worker can read the rows.
func (c *sharedChunk) stop() {
	taken := int(c.taken.Swap(int64(len(c.parts))))
	for i := range min(taken, len(c.parts)) {
		<-c.parts[i].done
	}
}
