package bridge

import (
	"context"
	"maps"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/schema"
)

// givenLength is what the caller says of a list column.
type givenLength struct {
	column string
	length int
}

func (a *arguments) givenLengths() []givenLength {
	lengths := make([]givenLength, a.count())
	for i := range lengths {
		a.count()
		lengths[i] = givenLength{a.text(), int(a.integer())}
		if length := lengths[i].length; length < 0 || length > schema.MaxRowBytes {
			a.fail(errs.Invalid("lengths: no list has a length of %d", length))
		}
	}
	return lengths
}

// widths returns how many of a matrix's columns each of the table's fills. A list's type has no length, and the keys
// that are asked for may all be absent. So unless the length is given, it is that of the table's first list.
func (in reading) widths(ctx context.Context, given []givenLength) ([]int, error) {
	const unknown = -1
	widths := make([]int, len(in.columns))
	for i := range in.columns {
		switch t := &in.columns[i].Type; {
		case isNumber(t.Kind):
			widths[i] = 1
		case t.Kind == schema.List && isNumber(t.Fields[0].Type.Kind):
			widths[i] = unknown
		default:
			return nil, errs.Invalid("column %q is a %s, but a matrix takes only floats, integers, bools and lists of them", in.columns[i].Name, t)
		}
	}
	for _, g := range given {
		at, err := schema.Find(in.columns, g.column)
		if err != nil || widths[at] != unknown {
			return nil, errs.Invalid("lengths: %q is not a list among the matrix's columns", g.column)
		}
		widths[at] = g.length
	}
	for i := range widths {
		if widths[i] != unknown {
			continue
		}
		var err error
		if widths[i], err = in.firstLength(ctx, i); err != nil {
			return nil, err
		}
	}
	return widths, nil
}

func isNumber(kind schema.Kind) bool {
	return kind >= schema.Bool && kind <= schema.Uint64 || kind == schema.Float32 || kind == schema.Float64
}

// listLengths has the lengths of some columns' first lists, in the version that one write made. It never changes.
type listLengths struct {
	writeID  string
	byColumn map[int]int
}

func (in reading) firstLength(ctx context.Context, column int) (int, error) {
	learned := listLengths{writeID: in.Version().Manifest.WriteID}
	if known := in.lengths.Load(); known != nil && known.writeID == learned.writeID {
		if length, ok := known.byColumn[column]; ok {
			return length, nil
		}
		learned.byColumn = maps.Clone(known.byColumn)
	} else {
		learned.byColumn = map[int]int{}
	}
	length, err := in.scanFirstLength(ctx, column)
	if err == nil {
		learned.byColumn[column] = length
		in.lengths.Store(new(learned))
	}
	return length, err
}

func (in reading) scanFirstLength(ctx context.Context, column int) (int, error) {
	list := &in.columns[column]
	first := make([]query.Query, 1)
	if err := first[0].Compile(in.schema, &query.Spec{Where: []query.Cond{{Column: list.Name, Op: "notnull"}}, Limit: 1}); err != nil {
		return 0, err
	}
	length := 0
	err := in.ScanVectors(ctx, first, batch.NewVectors(in.schema, in.slots[column:column+1]), 1, func(rows *batch.Vectors) error {
		length = listLength(rows.Columns[0].Bytes(0), &list.Type.Fields[0])
		return nil
	})
	if err == nil && length == 0 {
		err = errs.Invalid("column %q has no first list with elements to take a length from: give it in lengths", list.Name)
	}
	return length, err
}

func listLength(items []byte, element *schema.Column) (length int) {
	var item cell.Cell
	for ; len(items) > 0; length++ {
		items, _ = cell.Next(items, element, &item)
	}
	return length
}
