package parquetcols

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/cell"
)

const (
	// windowEntries is the most entries whose levels a leaf holds.
	windowEntries = 2048
	// decodedBytes is about the most that a leaf of a nested column decodes before it is asked.
	decodedBytes = 32 << 10
)

var errLevels = errors.New("its levels do not fit its schema, or those of the columns beside it")

// leaf reads one column chunk: a series of entries, each with its levels and, at the deepest level, a value.
type leaf struct {
	most      levels
	padsNulls bool // as DuckDB does
	pages     pages
	stored    values
	read      arrowconv.Reader // of the page's values, converted

	leftInPage       int // entries, after the window
	defRuns, repRuns runs
	defs, reps       []byte // of the window's entries; all 0 where the column stores none
	at               int    // the next entry

	// In a nested column, decoded has the values of some of the window's next entries.
	decoded cell.Vector
	valueAt int
	failed  error // of the value after those
}

func (l *leaf) damaged(err error) error {
	if _, ok := errors.AsType[*arrowconv.ValueError](err); ok || err == nil {
		return err
	}
	return fmt.Errorf("column %q: %w", l.stored.column.Path(), err)
}

// peek returns the levels of the next entry, which are -1 at the end of the chunk.
func (l *leaf) peek() (levels, error) {
	if l.at == len(l.defs) {
		if err := l.nextWindow(); err != nil {
			return levels{}, l.damaged(err)
		}
		if len(l.defs) == 0 {
			return levels{-1, -1}, nil
		}
	}
	return levels{int16(l.defs[l.at]), int16(l.reps[l.at])}, nil
}

func (l *leaf) skipEntries(n int) { l.at += n }

func (l *leaf) nextWindow() error {
	l.at = 0
	l.defs = l.defs[:0]
	for l.leftInPage == 0 {
		p, err := l.pages.next()
		if p == nil {
			return err
		}
		if err := l.startPage(p); err != nil {
			return err
		}
	}
	size := min(l.leftInPage, windowEntries)
	if size > cap(l.defs) {
		l.defs = make([]byte, size)
		l.reps = make([]byte, size)
	}
	if l.most.def > 0 {
		size = l.defRuns.levels(l.defs[:size])
	}
	if l.most.rep > 0 {
		wanted := size
		size = l.repRuns.levels(l.reps[:wanted])
		if size < wanted {
			l.defRuns = runs{} // it is ahead, so nothing more can be read
		}
	}
	l.defs = l.defs[:size]
	l.reps = l.reps[:size]
	l.leftInPage -= size
	return shortfall(size, 1)
}

func (l *leaf) startPage(p *page) (err error) {
	if p.kind == dictionaryPage {
		return l.stored.setDictionary(p)
	}
	if p.entries == 0 {
		return nil
	}
	data := p.body
	if p.kind == dataPageV2 {
		l.repRuns = runs{data: p.levels[:p.repBytes], width: bits.Len(uint(l.most.rep))}
		l.defRuns = runs{data: p.levels[p.repBytes:], width: bits.Len(uint(l.most.def))}
	} else {
		if l.repRuns, data, err = cutLevels(data, p.repEncoding, l.most.rep, int(p.entries)); err != nil {
			return err
		}
		if l.defRuns, data, err = cutLevels(data, p.defEncoding, l.most.def, int(p.entries)); err != nil {
			return err
		}
	}
	l.leftInPage = int(p.entries)
	return l.stored.start(p.encoding, data, l.leftInPage)
}

// cutLevels takes one kind of levels from the front of a version 1 page.
func cutLevels(data []byte, encoding parquet.Encoding, most int16, entries int) (_ runs, rest []byte, _ error) {
	width := bits.Len(uint(most))
	switch {
	case most == 0:
		return runs{}, data, nil
	case encoding == parquet.Encodings.RLE:
		if encoded, rest, ok := cutCounted(data); ok {
			return runs{data: encoded, width: width}, rest, nil
		}
	case encoding == parquet.Encodings.BitPacked:
		if size := (entries*width + 7) / 8; size <= len(data) {
			return packedRun(lowBitsFirst(data[:size], width), width), data[size:], nil
		}
	}
	return runs{}, nil, errors.New("a page's levels cannot be read")
}

// finish checks that every entry has been taken, and lets go of the leaf's memory.
func (l *leaf) finish() error {
	if _, err := l.peek(); err != nil {
		return err
	}
	if len(l.defs) > 0 {
		return l.damaged(errors.New("it has more rows than its row group"))
	}
	l.stored.close()
	*l = leaf{}
	return nil
}

// readRows is an arrowconv.Reader of a column that is not nested. dst must be empty.
func (l *leaf) readRows(dst *cell.Vector, count, limit int) (err error) {
	// The values are read end to end, and then spread among the nulls.
	nulls := dst.Nulls
	dst.Nulls = nil
	for rows := 0; rows < count && err == nil && (rows == 0 || len(dst.Data) < limit); {
		if _, err = l.peek(); err != nil {
			break
		}
		defs := l.defs[l.at:min(len(l.defs), l.at+count-rows)]
		if len(defs) == 0 {
			err = l.damaged(errLevels)
			break
		}
		defs, values, failed := l.readEntries(dst, defs, limit)
		if values < len(defs) || len(nulls) > 0 {
			nulls = appendNulls(append(nulls, make([]bool, rows-len(nulls))...), defs)
		}
		l.at += len(defs)
		rows += len(defs)
		err = l.damaged(failed)
	}
	dst.Nulls = nulls
	spread(dst)
	return err
}

// readEntries reads the values of some entries. It returns the entries before the first value that it did not get.
func (l *leaf) readEntries(dst *cell.Vector, defs []byte, limit int) (taken []byte, values int, err error) {
	wanted := l.countValues(defs)
	if wanted == 0 {
		return defs, 0, nil
	}
	before := dst.Len()
	err = l.read(dst, wanted, limit)
	values = dst.Len() - before
	for surplus := wanted - values; surplus > 0; defs = defs[:len(defs)-1] {
		if int16(defs[len(defs)-1]) == l.most.def {
			surplus--
		}
	}
	return defs, values, err
}

func (l *leaf) countValues(defs []byte) int { return bytes.Count(defs, []byte{byte(l.most.def)}) }

func appendNulls(nulls []bool, defs []byte) []bool {
	nulls, added := cell.Extend(nulls, len(defs))
	for i, def := range defs {
		added[i] = def == 0
	}
	return nulls
}

// spread moves the values of a vector, which has only those that are not null, to their rows.
func spread(v *cell.Vector) {
	nulls := v.Nulls
	left := v.Len() // values at or before the row
	if len(nulls) == 0 {
		return
	}
	if v.Offsets != nil {
		offsets, _ := cell.Extend(v.Offsets, len(nulls)-left)
		for row, null := range slices.Backward(nulls) {
			offsets[row+1] = offsets[left]
			left += arrowconv.PresenceMask(null)
		}
		v.Offsets = offsets
		return
	}
	ints, _ := cell.Extend(v.Ints, len(nulls)-left)
	row := len(nulls) - 1
	for ; left > 0; row-- {
		present := arrowconv.PresenceMask(nulls[row])
		ints[row] = ints[left-1] & int64(present)
		left += present
	}
	clear(ints[:row+1])
	v.Ints = ints
}

// isAtValue reports whether the entry that peek has returned has a value.
func (l *leaf) isAtValue() bool { return int16(l.defs[l.at]) == l.most.def }

// decodeValues sees that the next entry's value is decoded.
func (l *leaf) decodeValues() error {
	if l.valueAt < l.decoded.Len() {
		return nil
	}
	l.decoded.Truncate(0)
	l.valueAt = 0
	if l.failed == nil {
		l.failed = l.damaged(l.read(&l.decoded, l.countValues(l.defs[l.at:]), decodedBytes))
	}
	if l.decoded.Len() == 0 {
		return l.failed
	}
	return nil
}

// takeValue takes the entry that peek has returned, which has a value. Its bytes are lent until the next call.
func (l *leaf) takeValue(c *cell.Cell) error {
	if err := l.decodeValues(); err != nil {
		return err
	}
	*c = cell.Cell{}
	if l.decoded.Offsets == nil {
		c.Int = l.decoded.Ints[l.valueAt]
	} else {
		c.Bytes = l.decoded.Bytes(l.valueAt)
	}
	l.at++
	l.valueAt++
	return nil
}

// takeNumbers is takeValue for integers. It goes on through later entries that have values and repeat at some level.
func (l *leaf) takeNumbers(rep int16) ([]int64, error) {
	if err := l.decodeValues(); err != nil {
		return nil, err
	}
	values := l.decoded.Ints[l.valueAt:]
	count := 1 + leading(l.reps[l.at+1:l.at+len(values)], byte(rep))
	count = leading(l.defs[l.at:l.at+count], byte(l.most.def))
	l.at += count
	l.valueAt += count
	return values[:count], nil
}

// skipPadding takes the surplus entries that DuckDB writes after a null of a fixed-size array: one for each further
// element that it would have had. They repeat below a value that is not there, so they can mean nothing else.
func (l *leaf) skipPadding(null levels) error {
	for {
		next, err := l.peek()
		if err != nil || next.def != null.def || next.rep <= null.rep {
			return err
		}
		l.at++
	}
}
