package output

import (
	"bufio"
	"cmp"
	"io"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/ordered"
)

// WriteBytes is the best size of the vectors for Write. They and their text then stay in a core's cache.
const WriteBytes = 256 << 10

// Writer writes rows in one format. It is for one goroutine, and must be ended by Close or Abandon. Until then it may
// be writing from another.
type Writer struct {
	format   format
	sink     *sink
	pipeline ordered.Pipeline[*job]
	err      error // the earliest failure that is known

	filling piece // nil if it would be empty
	sent    int64 // the rows before filling's
	rows    int64

	present *batch.Vectors
}

// A format makes pieces, and writes what goes around them. It need not check its writes: the sink remembers a failure.
type format interface {
	newPiece() piece
	// start comes just before the first piece is encoded, and finish after the last is emitted.
	start() error
	finish() error
	// canStopShort reports whether the rows so far are worth writing after a failure. stopShort follows whatever was written.
	canStopShort() bool
	stopShort()
}

// New starts the output. It keeps opts.Columns.
func New(w io.Writer, opts Options) (*Writer, error) {
	out := &sink{buffer: bufio.NewWriterSize(w, 64<<10), terminal: opts.TerminalWidth > 0}
	chosen, err := newFormat(out, opts)
	if err != nil {
		return nil, err
	}
	pipeline := ordered.Pipeline[*job]{MostBytes: mostBytesUnderWay, MostKeptBytes: mostKeptBytes}
	return &Writer{format: chosen, sink: out, pipeline: pipeline}, nil
}

// Write adds the rows that are not absent. It may keep them by a Swap, so v is then good only for Reset.
// A failure may show only at a later call. It is always that of the earliest row.
func (w *Writer) Write(v *batch.Vectors) error {
	if len(v.Absent) > 0 {
		v = w.withoutAbsent(v)
	}
	w.err = cmp.Or(w.err, w.pipeline.Poll())
	if w.err != nil || v.Len() == 0 {
		return w.err
	}
	if w.filling == nil {
		w.filling = w.emptyPiece()
	}
	w.rows += int64(v.Len())
	w.filling.add(v)
	if !w.filling.full() || w.startOnce() != nil {
		return w.err
	}
	w.err = w.pipeline.Send(&job{piece: w.filling, before: w.sent}, w.filling.size())
	w.filling = nil
	w.sent = w.rows
	return w.err
}

func (w *Writer) emptyPiece() piece {
	spare, ok := w.pipeline.Spare()
	if !ok {
		return w.format.newPiece()
	}
	spare.reset()
	return spare.piece
}

func (w *Writer) wait() error { return cmp.Or(w.pipeline.Wait(), w.err) }

func (w *Writer) withoutAbsent(v *batch.Vectors) *batch.Vectors {
	if w.present == nil {
		w.present = v.Empty()
	}
	w.present.Reset()
	w.present.AppendPresent(v)
	return w.present
}

func (w *Writer) startOnce() error {
	if w.sent == 0 && w.err == nil {
		w.err = w.format.start()
	}
	return w.err
}

// drain writes all the rows that are left.
func (w *Writer) drain() error {
	last := w.filling
	w.filling = nil
	if w.startOnce() != nil || last == nil {
		return w.wait()
	}
	return w.pipeline.SendLast(&job{piece: last, before: w.sent})
}

// Close completes the output, or abandons it if a row fails. It does not close the io.Writer.
func (w *Writer) Close() error {
	err := w.drain()
	if err == nil {
		err = w.format.finish()
	} else {
		w.format.stopShort()
	}
	return cmp.Or(err, w.sink.buffer.Flush())
}

// Abandon ends the output after a failure: text stops at the end of a line, and nothing gets the closing bytes that
// would make it look complete. It returns cause, unless a row that came before that has failed.
func (w *Writer) Abandon(cause error) error {
	if w.rows == 0 {
		return cause
	}
	if w.format.canStopShort() {
		_ = w.drain() // wait reports it
	}
	err := w.wait()
	w.format.stopShort()
	_ = w.sink.buffer.Flush() // there is an error that says more
	return cmp.Or(err, cause)
}

// Defused counts, after Close, the CSV cells that were given an apostrophe so that no spreadsheet runs them.
func (w *Writer) Defused() int64 {
	if text, ok := w.format.(*lines); ok {
		if csv, ok := text.speller.(*csvLines); ok {
			return csv.defused.Load()
		}
	}
	return 0
}

// sink buffers the output and keeps a write's error to itself, so that the caller gets it as it was, whatever
// a library would have made of it.
type sink struct {
	buffer   *bufio.Writer // fails for good once it has failed
	terminal bool
	written  int64
	err      error
}

func (s *sink) Write(p []byte) (int, error) {
	_, s.err = s.buffer.Write(p)
	s.written += int64(len(p))
	return len(p), nil
}

// write is Write for this package's own use.
func (s *sink) write(p []byte) error {
	_, _ = s.Write(p)
	return s.err
}
