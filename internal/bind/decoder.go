package bind

import (
	"bytes"
	"reflect"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/schema"
)

// MaxRows is the most rows that one Decode takes.
const MaxRows = 256

// Decoder fills Go rows from blocks. It is for one goroutine.
type Decoder struct {
	// Slots are the columns that it reads, and ValueSlots those of them that are not in the key.
	Slots, ValueSlots []int
	targets           []target
	// absent are a struct's targets whose columns the blocks lack, and are null. Other rows keep theirs, with no slot.
	absent []target
	// stringSlots are copied even into a lent row, and ownedSlots into any other.
	stringSlots, ownedSlots []int
	shape                   shape
	whole                   raw.Field

	cells      cell.Row // by slot
	scratch    []byte
	lent       []byte // joined key strings of the rows now on loan
	copies     arena
	ints, ends [MaxRows + 1]int64
}

type shape uint8

const (
	structRows shape = iota
	mapRows
	listRows
	shallowRows
)

// ShallowRow is read as a []any is, but each nested value in it is a Nested. So a caller can judge its size first.
type ShallowRow []any

// Nested is a copy of a valid nested value's items.
type Nested []byte

// target is a column on its way to a field.
type target struct {
	field   raw.Field
	goType  reflect.Type
	direct  direct
	pointer bool // the field points to the direct type
	slot    int
	column  *schema.Column
	set     setter
	list    listFiller
	lent    any // a slice of what the pointer fields of lent rows point to
}

// NewDecoder binds a struct to its columns, or a map[string]any or []any to the named ones: with none, to all.
func NewDecoder(row reflect.Type, s *format.Schema, names []string) (*Decoder, error) {
	d := &Decoder{whole: raw.FieldOf(row, nil), cells: make(cell.Row, len(s.Stored))}
	var err error
	switch {
	case row == mapRowType:
		d.shape, err = mapRows, d.bindNames(s, names)
	case row == listRowType:
		d.shape, err = listRows, d.bindNames(s, names)
	case row == reflect.TypeFor[ShallowRow]():
		d.shape, err = shallowRows, d.bindNames(s, names)
	case !isRecord(row):
		err = errs.Invalid("a row is a struct, a map[string]any or a []any, not a %s", row)
	case len(names) > 0:
		err = errs.Invalid("the fields of %s choose its columns, so none may be named", row)
	default:
		err = d.bindStruct(row, s)
	}
	d.listSlots(len(s.Key))
	return d, err
}

// For returns a Decoder of the same rows from the blocks of a layer with other columns. slots gives the layer's
// slot, or -1, for each of those that d was bound to.
func (d *Decoder) For(layer *format.Schema, slots []int) *Decoder {
	other := &Decoder{shape: d.shape, whole: d.whole, cells: make(cell.Row, len(layer.Stored))}
	for _, t := range d.targets {
		if t.slot, t.lent = slots[t.slot], nil; t.slot < 0 && d.shape == structRows {
			other.absent = append(other.absent, t)
		} else {
			other.targets = append(other.targets, t)
		}
	}
	other.listSlots(len(layer.Key))
	return other
}

func (d *Decoder) listSlots(keys int) {
	for _, t := range d.targets {
		if t.slot < 0 {
			continue
		}
		if d.Slots = append(d.Slots, t.slot); t.slot >= keys {
			d.ValueSlots = append(d.ValueSlots, t.slot)
		}
		if t.direct == directString {
			d.stringSlots = append(d.stringSlots, t.slot)
		}
		if t.direct == directString || t.direct == directBytes {
			d.ownedSlots = append(d.ownedSlots, t.slot)
		}
	}
}

func (d *Decoder) bindNames(s *format.Schema, names []string) error {
	slots := s.Slots
	if len(names) > 0 {
		slots = make([]int, len(names))
	}
	for i, name := range names {
		var err error
		if slots[i], err = s.Slot(name); err != nil {
			return err
		}
	}
	for _, slot := range slots {
		d.targets = append(d.targets, target{slot: slot, column: &s.Stored[slot]})
	}
	return nil
}

func (d *Decoder) bindStruct(row reflect.Type, s *format.Schema) error {
	bindings, err := bindFields(row, s.Columns)
	for _, b := range bindings {
		t := target{field: raw.FieldOf(row, b.index), goType: b.typ, slot: s.Slots[b.at], column: &s.Columns[b.at], set: b.set}
		t.direct, t.list = directFor(b.typ, t.column.Type.Kind), newListFiller(b.typ, &t.column.Type)
		// Only a pointer to the very type can be set in place: Go does not convert pointers to pointers.
		if b.typ.Kind() == reflect.Pointer && (b.typ.Elem().PkgPath() == "" || b.typ.Elem() == timeType) && b.typ.Elem().Name() != "" {
			t.direct, t.pointer = directFor(b.typ.Elem(), t.column.Type.Kind), true
		}
		d.targets = append(d.targets, t)
	}
	return err
}

// Batch is a run of a block's rows and the Go rows that they go to.
type Batch struct {
	Block format.Block
	From  int
	Rows  int
	Dst   raw.Records
	// Lend lets []byte and pointer fields refer to the block and the Decoder, until it is next used.
	Lend bool
}

// Set fills a batch field by field. A literal would be built aside and copied, which stalls the processor.
func (b *Batch) Set(block format.Block, from, rows int, dst raw.Records, lend bool) *Batch {
	b.Block, b.From, b.Rows, b.Dst, b.Lend = block, from, rows, dst, lend
	return b
}

// Decode sets every bound field of the batch's rows, a column at a time.
func (d *Decoder) Decode(b *Batch) error {
	if d.shape != structRows {
		return d.decodeValues(b)
	}
	d.lent = d.lent[:0]
	for _, slot := range d.ownedSlots {
		b.Block.PrefetchData(slot, b.From, b.From+b.Rows)
	}
	for i := range d.targets {
		t := &d.targets[i]
		if err := d.fill(t, b); err != nil {
			return inColumn(t.column, err)
		}
	}
	return d.fillAbsent(b)
}

var null = cell.Cell{Null: true}

func (d *Decoder) fillAbsent(b *Batch) error {
	for i := range d.absent {
		t := &d.absent[i]
		for row := range b.Rows {
			if err := t.set(raw.Value(b.Dst, row, t.field), &null); err != nil {
				return inColumn(t.column, err)
			}
		}
	}
	return nil
}

// read returns one cell, checked as deeply as reading it needs, and lent until the next.
func (d *Decoder) read(t *target, block format.Block, row int) (*cell.Cell, error) {
	if t.slot < 0 {
		return &null, nil
	}
	c := &d.cells[t.slot]
	d.scratch = block.Cell(t.slot, row, c, d.scratch[:0])
	if !c.Null && !cell.Valid(&t.column.Type, c) {
		return nil, errs.Corrupt("a value is not of its type, %s", t.column.Type)
	}
	return c, nil
}

func (d *Decoder) decodeValues(b *Batch) error {
	for i := range b.Rows {
		var list []any
		var named map[string]any
		if d.shape != mapRows {
			list = make([]any, len(d.targets))
			*raw.At[[]any](b.Dst, i, d.whole) = list
		} else {
			named = make(map[string]any, len(d.targets))
			*raw.At[map[string]any](b.Dst, i, d.whole) = named
		}
		for at := range d.targets {
			t := &d.targets[at]
			c, err := d.read(t, b.Block, b.From+i)
			if err != nil {
				return inColumn(t.column, err)
			}
			switch {
			case d.shape == mapRows:
				named[t.column.Name] = cell.Value(c, &t.column.Type)
			case d.shape == shallowRows && t.column.Type.Kind.Nested() && !c.Null:
				list[at] = Nested(bytes.Clone(c.Bytes))
			default:
				list[at] = cell.Value(c, &t.column.Type)
			}
		}
	}
	return nil
}
