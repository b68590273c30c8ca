package input

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// maxRowText leaves room for a row of the largest size in base64. The writer holds values to the exact limit.
const maxRowText = schema.MaxRowBytes * 3 / 2

// textFormat is CSV or JSON.
type textFormat interface {
	// newReader starts a pass over the file, given its first text and any failure to read that. It keeps no part of it.
	newReader(sample []byte, failure error) (textReader, error)
}

// textReader is what a format does with one file in one pass.
type textReader interface {
	// lastBoundary returns where the last record in some text seems to start, or 0.
	lastBoundary(text []byte) int
	// split finds a chunk's rows and columns. It may use what advance has set only if the chunk is in turn.
	split(c *textChunk)
	// readColumn shows a column's values to a survey, and adds them to col.values as a target has them. Either may be nil.
	readColumn(c *textChunk, col *textColumn, survey *text.Survey, target *column)

	// The rest are called in input order, and with a nil survey once the columns are settled.

	// accepts reports whether a chunk that was split ahead of its turn, but from the start of a record, was split rightly.
	accepts(c *textChunk, line int64) bool
	// admit makes the chunk's columns known to the survey.
	admit(c *textChunk, s *survey) error
	// advance moves past the chunk's rows, once the survey has seen their values. It returns any fault in what follows them.
	advance(c *textChunk, s *survey) error
	// end makes the checks that need the whole file. It is called only with a survey.
	end(s *survey) error
}

// textPass is what one pass does with text.
type textPass struct {
	*pass
	chunkBytes int
	survey     *survey // nil once the columns are settled
	// columns has the types that values are given: guessed ones, settled ones or none.
	columns *columnSet
	// targets are those columns by name, with nil for any whose values are not wanted. It is nil if none are.
	targets map[string]*column
	// use gets each chunk's rows, in order.
	use func(c *textChunk, out *emitter) error
}

// textFile is one file in one pass.
type textFile struct {
	part       *part
	pass       *textPass
	reader     textReader
	chunkBytes atomic.Int64 // follows how wide the rows turn out to be
	width      atomic.Int64 // how many columns the latest chunk had
	// inLongRecord is set while whole chunks are part of one record, when it is no use to decode the next ahead of its turn.
	inLongRecord atomic.Bool

	// The rest is for the chunk whose turn it is.
	line    int64  // on which the next record starts
	carried []byte // the text of that record so far, if a chunk has ended within it
	retryAt int    // how long that must get to be split again, which keeps the work for a long record linear
}

// mostCells bounds the rows of a chunk times its columns, and so its memory. It is also a chunk's full size in bytes.
func (f *textFile) mostCells() int {
	return f.pass.chunkBytes * max(wideColumns, int(f.width.Load())) / wideColumns
}

// textChunk is a stretch of a text file. It is decoded ahead of its turn in the hope that it starts with a record, that its
// line numbers do not matter, and that it has no fault. When its turn comes and any of that is wrong, it is decoded again,
// so the outcome never depends on where a file was cut.
type textChunk struct {
	file        *textFile
	buffer      []byte
	text        []byte
	first, last bool // of the file
	atEOF       bool // it is the last, and not because reading failed
	decoded     bool
	inTurn      bool // all the text before it has been finished
	line        int64

	// split sets these.
	rowLines    []int32 // on which each row starts, counting from line
	used        int     // how much of the text the rows take
	lines       int64   // how many line ends that has
	full        bool    // it stopped for lack of room
	err         error   // in the text after the rows
	columns     []*textColumn
	nestedCells int // about how many cells the fields of a row's structs come to, even if its text has none
	csv         csvChunk
	json        jsonChunk

	byName  map[string]*textColumn // the columns of this chunk and of those whose memory it has
	parser  text.Parser
	emitted []*column
	vectors batch.Vectors
}

// unknownLine stands for the first line of a chunk that is ahead of its turn. No option names a line so late.
const unknownLine = 1 << 60

func (c *textChunk) rows() int { return len(c.rowLines) }

func (c *textChunk) place(row int) text.Place {
	return text.Place{File: c.file.part.name, Line: c.line + int64(c.rowLines[row])}
}

func (c *textChunk) decode() {
	c.decoded = !c.file.inLongRecord.Load()
	if c.decoded {
		c.read(c.first)
	}
}

func (c *textChunk) read(inTurn bool) {
	f := c.file
	c.reset(inTurn)
	f.reader.split(c)
	survey := f.pass.survey
	converts := survey == nil || survey.converts()
	if survey != nil {
		survey.fork(c.columns)
	}
	for _, col := range c.columns {
		var target *column
		if converts {
			target = col.target
		}
		f.reader.readColumn(c, col, col.fork, target)
		if len(col.values.Nulls) > 0 {
			col.values.PadNulls(col.values.Len())
		}
	}
}

func (c *textChunk) reset(inTurn bool) {
	c.inTurn = inTurn
	c.line = unknownLine
	if inTurn {
		c.line = c.file.line
	}
	c.rowLines = c.rowLines[:0]
	c.used = 0
	c.lines = 0
	c.full = false
	c.err = nil
	if c.byName == nil || len(c.byName) > 2*len(c.columns) { // most of the memory is for columns that are gone
		c.byName = map[string]*textColumn{}
		c.json.firstMember = jsonLink{}
	}
	c.keepColumns(0)
	c.parser.Nulls = c.file.part.settings.Nulls
}

func (c *textChunk) finish(out *emitter) error {
	f := c.file
	again := len(f.carried) > 0 || !c.decoded || !c.inTurn && (c.err != nil || !f.reader.accepts(c, f.line))
	if len(f.carried) > 0 {
		// Room for all that will come before the next try saves copying a long record over and over.
		if cap(f.carried)-len(f.carried) < len(c.text) {
			f.carried = slices.Grow(f.carried, max(0, f.retryAt-len(f.carried))+len(c.text))
		}
		f.carried = append(f.carried, c.text...)
		if len(f.carried) < f.retryAt && !c.last {
			return nil
		}
		c.text = f.carried
		if len(c.text) > mostSpareBytes {
			defer func() { *c = textChunk{buffer: c.buffer} }() // the rest has grown to match
		}
	}
	if c.first && f.pass.survey != nil {
		f.pass.survey.columns.startFile(f.part.name)
	}
	for more := true; more; more = c.full {
		if again {
			c.read(true)
		}
		if err := c.takeRows(out); err != nil {
			return err
		}
		again = true
	}
	f.carried = append(f.carried[:0], c.text...)
	f.inLongRecord.Store(len(f.carried) > f.mostCells())
	f.retryAt = min(2*len(f.carried), maxRowText+1)
	if survey := f.pass.survey; survey != nil && c.atEOF {
		return survey.endText(f)
	}
	return nil
}

// takeRows surveys and hands on the rows that have been split, and moves past them.
func (c *textChunk) takeRows(out *emitter) error {
	f := c.file
	c.line = f.line
	survey := f.pass.survey
	var fault error
	if survey != nil {
		fault = survey.take(c)
	} else {
		fault = cmp.Or(f.reader.admit(c, nil), f.reader.advance(c, nil))
	}
	if fault == nil || survey == nil {
		fault = cmp.Or(f.pass.use(c, out), fault)
	}
	f.resize(c)
	f.line += c.lines
	c.text = c.text[c.used:]
	return fault
}

// resize sets the size of later chunks, so that they are worth their upkeep but are not full.
func (f *textFile) resize(c *textChunk) {
	if c.rows() == 0 {
		return
	}
	f.width.Store(int64(len(c.columns)))
	most := int64(f.mostCells())
	fitting := int64(c.used) * most / int64(c.rows()*c.width())
	f.chunkBytes.Store(min(most, fitting*3/4))
}

// width returns how many cells a row takes.
func (c *textChunk) width() int { return max(1, len(c.columns)+c.nestedCells) }

// emit hands on the rows before the first bad value, and then rejects that. In a trial it goes on to each column's.
func (c *textChunk) emit(out *emitter) error {
	var failed []*textColumn
	c.emitted = c.emitted[:0]
	c.vectors.Columns = c.vectors.Columns[:0]
	for _, col := range c.columns {
		if col.unknown && !col.absent {
			return c.file.part.changed()
		}
		if col.absent || col.target == nil {
			continue
		}
		c.emitted = append(c.emitted, col.target)
		c.vectors.Columns = append(c.vectors.Columns, batch.Vector{Vector: col.values})
		if col.failure.err != nil {
			failed = append(failed, col)
		}
	}
	slices.SortStableFunc(failed, func(a, b *textColumn) int { return a.failure.compare(b.failure) })
	c.vectors.SetLen(c.rows())
	if len(failed) > 0 {
		c.vectors.SetLen(failed[0].failure.row)
	}
	err := out.emit(c.emitted, &c.vectors)
	for _, col := range failed {
		if err == nil && !out.skips(col.target) {
			err = out.reject(c.place(col.failure.row).String(), col.target, col.failure.err)
		}
	}
	return err
}

// errFound ends a pass that has reached the row that it was looking for.
var errFound = errors.New("found")

// findLine reads a text file again for the line on which a row starts. It returns 0 if it fails.
func findLine(f *file, format format, row int64) (line int64) {
	columns := &columnSet{settings: f.settings}
	t := newTextPass(quietPass(context.Background()), columns)
	t.use = func(c *textChunk, _ *emitter) error {
		if row > int64(c.rows()) {
			row -= int64(c.rows())
			return nil
		}
		line = c.place(int(row) - 1).Line
		return errFound
	}
	_ = t.run([]*part{{file: f, format: format}}, newEmitter(columns, nil), nil)
	return line
}

func newTextPass(pass *pass, columns *columnSet) *textPass {
	return &textPass{pass: pass, chunkBytes: columns.settings.chunkBytes(), columns: columns}
}

// run goes through some files. It gives those that have a schema to typed.
func (t *textPass) run(parts []*part, out *emitter, typed func(*part, *pipeline) error) error {
	ctx, cancel := context.WithCancel(t.ctx)
	starts := newFileStarts(parts)
	defer starts.close()
	defer cancel()
	chunks := newPipeline(t.ctx, out)
	err := chunks.run(parts, func(p *part) (err error) {
		if p.isText() {
			err = t.cutText(p, starts.next(ctx), chunks)
		} else {
			err = typed(p, chunks)
		}
		if err != nil {
			return err
		}
		return t.finish(p.file)
	})
	return cmp.Or(err, t.ctx.Err())
}
