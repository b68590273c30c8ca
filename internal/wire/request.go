package wire

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/schema"
)

// Request asks one version for rows. Numbers are varints, and values are as the items of a nested value are.
//
//	version   manifest's path   count, slots   then to the end, each after its tag, keys or queries
//	a query: count, start   count, end   flags, [limit]   count, conditions: slot, outcomes, count, values
type Request struct {
	// Version is a number or a write's id. Manifest tells it from the same number in a table that was made again.
	Version, Manifest string
	Slots             []int
	Tags              []int
	Keys              []cell.Row
	Queries           []query.Query

	afterHead []byte
	rest      []byte
	bad       bool
	cells     cell.Row
}

// AppendHead starts the payload of a Request.
func AppendHead(dst []byte, v catalog.Version, slots []int) []byte {
	for _, text := range []string{v.Name(), v.Ref.Path} {
		dst = append(appendNumber(dst, len(text)), text...)
	}
	dst = appendNumber(dst, len(slots))
	for _, slot := range slots {
		dst = appendNumber(dst, slot)
	}
	return dst
}

// AppendKey adds a key to a Request.
func AppendKey(dst []byte, s *format.Schema, tag int, key cell.Row) []byte {
	return appendCells(appendNumber(dst, tag), key, s.Key)
}

// AppendQuery adds a query to a Request.
func AppendQuery(dst []byte, s *format.Schema, tag int, q *query.Query) []byte {
	dst = appendCells(appendNumber(appendNumber(dst, tag), len(q.Start)), q.Start, s.Key)
	dst = appendCells(appendNumber(dst, len(q.End)), q.End, s.Key)
	dst = appendNumber(appendFlags(dst, q), len(q.Where))
	for _, c := range q.Where {
		dst = appendNumber(appendNumber(appendNumber(dst, c.Slot), int(c.Accept)), len(c.Values))
		for i := range c.Values {
			dst = cell.Append(dst, &s.Stored[c.Slot], &c.Values[i])
		}
	}
	return dst
}

// A query's flags. A server refuses any that it does not know.
const (
	flagThroughEnd = 1 << iota
	flagReverse
	flagLimit // the limit follows
	allFlags  = 1<<iota - 1
)

func appendFlags(dst []byte, q *query.Query) []byte {
	flags := 0
	if q.ThroughEnd {
		flags |= flagThroughEnd
	}
	if q.Reverse {
		flags |= flagReverse
	}
	if q.Limit == 0 {
		return appendNumber(dst, flags)
	}
	return appendNumber(appendNumber(dst, flags|flagLimit), q.Limit)
}

func appendNumber(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

func appendCells(dst []byte, cells cell.Row, columns []schema.Column) []byte {
	for i := range cells {
		dst = cell.Append(dst, &columns[i], &cells[i])
	}
	return dst
}

// ReadHead starts on a payload, which the Request borrows, and reads as far as its version.
func (r *Request) ReadHead(payload []byte) error {
	r.restart(payload)
	r.Version = r.text()
	r.Manifest = r.text()
	r.afterHead = r.rest
	return r.check()
}

// restart forgets all but the head, and keeps the memory.
func (r *Request) restart(text []byte) {
	r.Slots = r.Slots[:0]
	r.Tags = r.Tags[:0]
	r.Keys = r.Keys[:0]
	r.Queries = nil
	r.cells = r.cells[:0]
	r.rest = text
	r.bad = false
}

// ReadRest follows ReadHead, with the schema of that version. Calling it again undoes any changes to the queries.
func (r *Request) ReadRest(kind Kind, s *format.Schema) error {
	r.restart(r.afterHead)
	for range r.number(len(s.Stored)) {
		r.Slots = append(r.Slots, r.number(len(s.Stored)-1))
	}
	for len(r.rest) > 0 && !r.bad {
		if len(r.Keys) == MaxKeys || len(r.Queries) == MaxQueries {
			return &Error{"a request has too many keys or queries", TooLarge}
		}
		r.Tags = append(r.Tags, r.number(math.MaxInt))
		if kind == Scan {
			r.Queries = append(r.Queries, r.query(s))
		} else {
			r.Keys = append(r.Keys, r.prefix(len(s.Key), s))
		}
	}
	r.bad = r.bad || kind == Explain && len(r.Keys) != 1
	return r.check()
}

func (r *Request) check() error {
	if len(r.cells) > MaxValues {
		return &Error{"a request has over " + strconv.Itoa(MaxValues) + " values", TooLarge}
	}
	if r.bad {
		return errUnreadable
	}
	return nil
}

var errUnreadable = errs.Invalid("the request is %w", ErrGarbled)

// IsUnreadable reports whether a server has said that it cannot read a Request. So does one that is too old for a flag.
func IsUnreadable(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Message == errUnreadable.Error()
}

func (r *Request) query(s *format.Schema) (q query.Query) {
	q.Start = r.prefix(r.number(len(s.Key)), s)
	q.End = r.prefix(r.number(len(s.Key)), s)
	flags := r.number(allFlags)
	q.ThroughEnd = flags&flagThroughEnd != 0
	q.Reverse = flags&flagReverse != 0
	if flags&flagLimit != 0 {
		q.Limit = r.number(math.MaxInt)
	}
	for left := r.number(len(r.rest)); left > 0 && !r.bad; left-- {
		c := query.Condition{Slot: r.number(len(s.Stored) - 1), Accept: query.Outcomes(r.number(math.MaxUint8))}
		column := &s.Stored[c.Slot]
		r.add() // a condition with no values counts as one
		start := len(r.cells)
		for values := r.number(len(r.rest)); values > 0 && !r.bad; values-- {
			r.value(column)
		}
		c.Type = &column.Type
		c.Values = r.cells[start:]
		r.bad = r.bad || !slices.IsSortedFunc(c.Values, func(a, b cell.Cell) int { return cell.CompareAs(c.Type, &a, &b) })
		q.Where = append(q.Where, c)
	}
	return q
}

func (r *Request) prefix(n int, s *format.Schema) cell.Row {
	start := len(r.cells)
	for i := 0; i < n && !r.bad; i++ {
		r.value(&s.Key[i])
	}
	return r.cells[start:len(r.cells):len(r.cells)]
}

func (r *Request) add() *cell.Cell {
	r.cells = append(r.cells, cell.Cell{})
	r.bad = r.bad || len(r.cells) > MaxValues
	return &r.cells[len(r.cells)-1]
}

func (r *Request) value(column *schema.Column) {
	c := r.add()
	rest, ok := cell.Next(r.rest, column, c)
	if !ok || c.Null || column.Type.Kind.Nested() || column.Type.Kind == schema.Decimal && !cell.Valid(&column.Type, c) {
		r.bad = true
		return
	}
	r.rest = rest
}

func (r *Request) number(greatest int) int {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || n > uint64(greatest) {
		r.bad = true
		return 0
	}
	r.rest = r.rest[size:]
	return int(n)
}

func (r *Request) text() string {
	n := r.number(math.MaxUint8)
	if n > len(r.rest) {
		r.bad = true
		return ""
	}
	text := string(r.rest[:n])
	r.rest = r.rest[n:]
	return text
}
