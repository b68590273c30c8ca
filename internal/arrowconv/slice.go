package arrowconv

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

const (
	usualSliceBytes = 1 << 20
	// leastColumnBytes makes the slices of a wide table larger, since each column has a fixed cost.
	leastColumnBytes = 2 << 10
	// A slice may turn out this many times its size before it is read in several steps.
	mostOvershoot = 4
)

// Slicer cuts one input into slices. It is for one goroutine, though its slices are for any.
type Slicer struct {
	Columns []schema.Column
	// Bytes is the size of a slice's vectors, if it is not to be the usual one.
	Bytes int

	taken    int64
	rowBytes atomic.Int64 // in the latest vectors
}

func (s *Slicer) bytes() int {
	return cmp.Or(s.Bytes, max(usualSliceBytes, leastColumnBytes*len(s.Columns)))
}

// Taken returns how many rows the slices so far have.
func (s *Slicer) Taken() int64 { return s.taken }

// Next returns a slice of some of the rows that are left, and calls readersOf for a reader of them for each column. It goes
// by a guess at a row's bytes until some have been read, and leaves no small remainder.
func (s *Slicer) Next(left int64, guess int, readersOf func(rows int) []Reader) *Slice {
	rowBytes := max(cmp.Or(int(s.rowBytes.Load()), guess), 8*len(s.Columns), 8)
	rows := max(1, s.bytes()/rowBytes)
	if left <= int64(rows+rows/4) {
		rows = int(left)
	}
	readers := readersOf(rows)
	slice := &Slice{slicer: s, bytes: rows * rowBytes, before: s.taken, left: rows, columns: make([]sliceColumn, len(readers))}
	for i, read := range readers {
		slice.columns[i].read = read
	}
	s.taken += int64(rows)
	return slice
}

// Slice is some rows that are read a column at a time. Nothing says how large they are until then, so it may take several
// steps, each of a bounded size.
type Slice struct {
	slicer  *Slicer
	columns []sliceColumn
	bytes   int   // expected of its vectors
	before  int64 // the input's rows before those that are left
	left    int
}

type sliceColumn struct {
	read Reader
	// surplus has, from a position, values that were read before a later column cut the step short.
	surplus cell.Vector
	from    int
	err     error // of the value after those that have been read
}

// Bytes returns about how much memory reading the slice takes, with room for a wrong guess.
func (s *Slice) Bytes() int { return s.bytes + (mostOvershoot-1)*usualSliceBytes }

// Before returns how many rows of the input come before those that Read will give next.
func (s *Slice) Before() int64 { return s.before }

// Done reports whether every row has been read.
func (s *Slice) Done() bool { return s.left == 0 }

// Read replaces the rows of dst with the next ones: usually all. An error is that of the row after them, in the leftmost
// column that has one. It is a *ValueError, or is damage.
func (s *Slice) Read(dst *batch.Vectors) (err error) {
	dst.Reset()
	budget := mostOvershoot * s.slicer.bytes()
	mostKept := 2 * max(budget, s.bytes, int(s.slicer.rowBytes.Load()))
	rows := s.left
	used := 0
	for i := 0; i < len(s.columns) && rows > 0; i++ {
		c := &s.columns[i]
		vector := &dst.Columns[i].Vector
		if cap(vector.Data) > mostKept { // or every vector that a huge value has passed through would stay huge
			vector.Data = nil
		}
		wanted := rows
		if used > 2*budget+schema.MaxRowBytes { // each column has passed its limit by a large value
			wanted = 1
		}
		failed := c.fill(vector, wanted, max(1, budget-used, budget/len(s.columns)))
		if vector.Len() < rows || failed != nil && err == nil && rows == s.left {
			rows = vector.Len()
			err = s.placed(failed, rows, i)
		}
		used += len(vector.Data)
		if used > schema.MaxRowBytes && s.slicer.Columns[i].Type.Kind.Nested() { // which may be far larger than what is stored
			if row := firstTooLarge(dst.Columns[:i+1], rows); row < rows {
				rows = row
				err = s.placed(&ValueError{Err: errRowTooLarge}, row, i)
			}
		}
	}
	for i := range s.columns {
		s.columns[i].keepAfter(&dst.Columns[i].Vector, rows)
	}
	dst.SetLen(rows)
	if rows > 0 {
		s.slicer.rowBytes.Store(int64(dst.Size() / rows))
	}
	s.before += int64(rows)
	s.left -= rows
	return err
}

var errRowTooLarge = fmt.Errorf("the row is larger than its limit of %d MiB", schema.MaxRowBytes>>20)

// firstTooLarge returns the first row that has too many bytes in some columns, or else the count of rows.
func firstTooLarge(columns []batch.Vector, rows int) int {
	for row := range rows {
		size := 0
		for i := range columns {
			if columns[i].Offsets != nil {
				size += len(columns[i].Bytes(row))
			}
		}
		if size > schema.MaxRowBytes {
			return row
		}
	}
	return rows
}

func (s *Slice) placed(err error, row, column int) error {
	if bad, ok := errors.AsType[*ValueError](err); ok {
		return &ValueError{Row: s.before + int64(row) + 1, Column: s.slicer.Columns[column].Name, Err: bad.Err}
	}
	return err
}

// fill gives an empty vector up to count values. It returns the error of the one after them, if that is known.
func (c *sliceColumn) fill(dst *cell.Vector, count, limit int) (err error) {
	if waiting := c.surplus.Len() - c.from; waiting > 0 {
		dst.AppendRange(&c.surplus, c.from, c.from+min(count, waiting))
		c.from += dst.Len()
		if count < waiting {
			return nil
		}
		return c.err
	}
	if c.err != nil {
		return c.err
	}
	c.surplus = cell.Vector{}
	c.from = 0
	defer func() {
		if cause := recover(); cause != nil { // Arrow's libraries panic at damage
			dst.Truncate(0)
			err = fmt.Errorf("%v", cause)
		}
		c.err = err
	}()
	return c.read(dst, count, limit)
}

// keepAfter takes back the values that fill gave beyond some rows.
func (c *sliceColumn) keepAfter(filled *cell.Vector, rows int) {
	switch {
	case filled.Len() <= rows:
		return
	case c.from > 0:
		c.from -= filled.Len() - rows
	default:
		if filled.Offsets != nil {
			c.surplus.Offsets = []int32{0}
		}
		c.surplus.AppendRange(filled, rows, filled.Len())
	}
	filled.Truncate(rows)
}
