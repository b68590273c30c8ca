package engine

import (
	"bytes"
	"slices"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
)

// Query selects the rows in a key range that meet every condition.
type Query struct {
	// Start is included and End is not. Both may be just the leading columns of a key.
	Start, End cell.Row
	// ThroughEnd also includes every key that starts with End.
	ThroughEnd bool
	Where      []Condition

	encodedStart, encodedEnd []byte
	keys                     int // how many columns the key has
	shared                   int // how many leading columns Start and End agree on
	// filtered says that all the range has one partition key, whose hash is known.
	filtered bool
	hash     uint64
}

// SetRange starts a query afresh, with no conditions. from and to continue prefix. It may borrow the values' bytes.
func (q *Query) SetRange(s *format.Schema, prefix, from, to []any) (err error) {
	q.ThroughEnd, q.Where = len(to) == 0, q.Where[:0]
	if q.Start, err = bound(q.Start, prefix, from, s); err == nil {
		q.End, err = bound(q.End, prefix, to, s)
	}
	return err
}

func bound(dst cell.Row, prefix, rest []any, s *format.Schema) (cell.Row, error) {
	n := len(prefix) + len(rest)
	if n > len(s.Key) {
		return dst, errs.Invalid("a prefix and bound give %d values, but the key has only the columns %q", n, format.Names(s.Key))
	}
	dst = slices.Grow(dst[:0], n)[:n]
	if err := bind.Operands(dst, prefix, s.Key); err != nil {
		return dst, err
	}
	return dst, bind.Operands(dst[len(prefix):], rest, s.Key[len(prefix):])
}

// prepare must come before any other use. It returns how many tracks can have rows in range.
func (q *Query) prepare(v *Version) (tracks int) {
	s := v.Schema
	q.encodedStart, q.encodedEnd = key.Append(q.encodedStart[:0], q.Start, s.Key), key.Append(q.encodedEnd[:0], q.End, s.Key)
	for q.shared = 0; q.shared < min(len(q.Start), len(q.End)) && cell.Compare(&q.Start[q.shared], &q.End[q.shared]) == 0; {
		q.shared++
	}
	q.keys = len(s.Key)
	if q.filtered = q.shared >= len(s.PartitionKey); !q.filtered {
		return len(v.tracks)
	}
	// Encoding a prefix again only writes the bytes that are already there.
	q.hash = format.FilterHash(key.Append(q.encodedStart[:0], q.Start[:len(s.PartitionKey)], s.Key))
	return len(v.levels)
}

// IsDirect reports whether a query needs at most one cursor in each layer, and has no condition to pass rows over.
// Until it has given many rows, it has then cost little more than a lookup.
func (q *Query) IsDirect(v *Version) bool { return len(q.Where) == 0 && q.prepare(v) <= len(v.levels) }

// track returns one of those that prepare counted.
func (q *Query) track(v *Version, i int) track {
	if !q.filtered {
		return v.tracks[i]
	}
	l := &v.levels[i]
	return track{l, &l.runs[l.runOf(q.Start)]}
}

// filesOf returns a track's files from the first that the query may need, or none.
func (q *Query) filesOf(t track) []file {
	return q.skipFiles(t.run.from(q.encodedStart, key.Word(q.encodedStart)))
}

// skipFiles drops files until one that the query may need.
func (q *Query) skipFiles(files []file) []file {
	for ; len(files) > 0 && !q.endsBefore(files[0].FirstKey); files = files[1:] {
		if q.mayMatch(&files[0]) {
			return files
		}
	}
	return nil
}

// mayMatch reports false only if a file's least and greatest values rule out all its keys. No other column may
// rule a file out: a row that fails a condition still hides the older rows with its key.
func (q *Query) mayMatch(f *file) bool {
	at := q.shared
	if !f.mayHold(q.Start[:at]) {
		return false
	}
	if len(q.Where) == 0 && (at == 0 || at >= max(len(q.Start), len(q.End))) {
		return true
	}
	least, greatest := f.bounds()
	if at < len(q.Start) && cell.Compare(&greatest[at], &q.Start[at]) < 0 {
		return false
	}
	if at < len(q.End) {
		if order := cell.Compare(&least[at], &q.End[at]); order > 0 || order == 0 && at == len(q.End)-1 && !q.ThroughEnd {
			return false
		}
	}
	for i := range q.Where {
		if c := &q.Where[i]; c.Slot < q.keys && !c.mayAccept(&least[c.Slot], &greatest[c.Slot]) {
			return false
		}
	}
	return true
}

// probe returns the way to the range's first row in a file.
func (q *Query) probe(f *file) probe {
	return probe{file: f, key: q.Start, query: q, filtered: q.filtered, hash: q.hash}
}

// endIn returns the first row of a block that is past the range. In an index, that is the last child to read.
func (q *Query) endIn(b format.Block) int { return q.endWithin(b, b.All()) }

func (q *Query) endWithin(b format.Block, r format.Range) int {
	if q.ThroughEnd {
		return b.Narrow(r, q.End).Hi
	}
	return b.SeekIn(r, q.End)
}

// endsBefore reports whether an encoded key is past the range.
func (q *Query) endsBefore(encoded []byte) bool {
	order := bytes.Compare(encoded[:min(len(encoded), len(q.encodedEnd))], q.encodedEnd)
	return order > 0 || order == 0 && !q.ThroughEnd
}

// rowsIn returns the rows of a block that are in range. Only the first block of a scan can have rows before it.
func (q *Query) rowsIn(b format.Block, isFirst bool) (from, to int) {
	r := b.Narrow(b.All(), q.Start[:q.shared])
	if q.shared > 0 && q.shared < max(len(q.Start), len(q.End)) {
		b.PrefetchColumn(q.shared, r.Lo, r.Hi)
	}
	if isFirst {
		r.Lo = b.SeekIn(r, q.Start)
	}
	return r.Lo, q.endWithin(b, r)
}
