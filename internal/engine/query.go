package engine

import (
	"bytes"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
)

// Query selects the rows in a key range that meet every condition.
type Query struct {
	// Start is included and End is not. Both may be just the leading columns of a key.
	Start, End cell.Row
	// ThroughEnd also includes every key that starts with End.
	ThroughEnd bool
	Where      []Condition

	encodedStart, encodedEnd []byte
	shared                   int // how many leading columns Start and End agree on
	// filtered says that all the range has one partition key, whose hash is known.
	filtered bool
	hash     uint64
}

// prepare must come before any other use. It returns the runs that can have rows in range.
func (q *Query) prepare(v *Version) []run {
	s := v.Schema
	q.encodedStart, q.encodedEnd = key.Append(q.encodedStart[:0], q.Start, s.Key), key.Append(q.encodedEnd[:0], q.End, s.Key)
	for q.shared = 0; q.shared < min(len(q.Start), len(q.End)) && cell.Compare(&q.Start[q.shared], &q.End[q.shared]) == 0; {
		q.shared++
	}
	n := len(s.PartitionKey)
	if q.filtered = q.shared >= n; !q.filtered {
		return v.layer.runs
	}
	// Encoding a prefix again only writes the bytes that are already there.
	q.hash = format.FilterHash(key.Append(q.encodedStart[:0], q.Start[:n], s.Key))
	return v.layer.runs[v.layer.runOf(q.Start[:n]):][:1]
}

// filesOf drops the files of a run that end before the range.
func (q *Query) filesOf(r *run) []file { return r.from(q.encodedStart, key.Word(q.encodedStart)) }

// appendProbe adds the way to the range's first row in the first of some files, if it can have one.
func (q *Query) appendProbe(probes []probe, files []file) []probe {
	if len(files) == 0 || q.endsBefore(files[0].FirstKey) {
		return probes
	}
	return append(probes, probe{file: &files[0], key: q.Start, query: q, filtered: q.filtered, hash: q.hash})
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

// Outcomes is the set of comparison results that meet a Condition.
type Outcomes uint8

// The results of comparing a row's value with a condition's.
const (
	Below Outcomes = 1 << iota
	Equal
	Above
	Null // the row's value is null
)

// Condition tests one column.
type Condition struct {
	Slot   int
	Type   *schema.Type
	Accept Outcomes
	// Values are sorted. A row is Equal if it equals any, Below if it is below all, and otherwise Above.
	Values []cell.Cell
}

func (c *Condition) accepts(value *cell.Cell) (bool, error) {
	switch {
	case value.Null:
		return c.Accept&Null != 0, nil
	case c.Type.Kind == schema.Decimal && cell.IsBytes(c.Type) && len(value.Bytes) != cell.WideDecimalBytes:
		return false, errs.Corrupt("a value is not of its type, %s", c.Type)
	}
	at, found := slices.BinarySearchFunc(c.Values, value, func(v cell.Cell, value *cell.Cell) int { return cell.CompareAs(c.Type, &v, value) })
	switch {
	case found:
		return c.Accept&Equal != 0, nil
	case at == 0:
		return c.Accept&Below != 0, nil
	default:
		return c.Accept&Above != 0, nil
	}
}
