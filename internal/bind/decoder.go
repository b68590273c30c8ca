package bind

import (
	"reflect"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/schema"
)

// Decoder fills Go rows from blocks. It is for one goroutine.
type Decoder struct {
	// Slots are the columns that it reads, and valueSlots those of them that are not in the key.
	Slots, valueSlots []int
	targets           []target
	// absent are a struct's targets whose columns the blocks lack, and are null. Other rows keep theirs, with no slot.
	absent []target
	// stringSlots are copied even into a lent row, and ownedSlots into any other.
	stringSlots, ownedSlots []int
	shape                   shape
	whole                   raw.Field

	cells   cell.Row // by slot
	scratch []byte
	lent    []byte // joined key strings of the rows now on loan
	copies  arena
	// job is what is being decoded. If that is a single row, it is in oneRow.
	job    job
	oneRow batch.Batch
	oneInt [1]int64
}

type shape uint8

const (
	structRows shape = iota
	mapRows
	listRows
)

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
		d.shape = mapRows
		err = d.bindNames(s, names)
	case row == listRowType:
		d.shape = listRows
		err = d.bindNames(s, names)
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

// For returns a Decoder of the same rows, for DecodeRow, from the blocks of a layout.
func (d *Decoder) For(layout batch.Layout) *Decoder {
	layer, slots := layout.Schema, layout.Slots
	other := &Decoder{shape: d.shape, whole: d.whole, cells: make(cell.Row, len(layer.Stored))}
	// Its targets name the blocks' own slots.
	own := make([]int, len(layer.Stored))
	for slot := range own {
		own[slot] = slot
	}
	other.oneRow.Layouts = []batch.Layout{{Schema: layer, Slots: own}}
	for _, t := range d.targets {
		t.slot = slots[t.slot]
		t.lent = nil
		if t.slot < 0 && d.shape == structRows {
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
		d.Slots = append(d.Slots, t.slot)
		if t.slot >= keys {
			d.valueSlots = append(d.valueSlots, t.slot)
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
		t.direct = directFor(b.typ, t.column.Type.Kind)
		t.list = newListFiller(b.typ, &t.column.Type)
		// Only a pointer to the very type can be set in place: Go does not convert pointers to pointers.
		if b.typ.Kind() == reflect.Pointer && (b.typ.Elem().PkgPath() == "" || b.typ.Elem() == timeType) && b.typ.Elem().Name() != "" {
			t.direct = directFor(b.typ.Elem(), t.column.Type.Kind)
			t.pointer = true
		}
		d.targets = append(d.targets, t)
	}
	return err
}

// job is some rows of blocks, and the Go rows that they go to.
type job struct {
	*batch.Batch
	rows int
	dst  raw.Records
	// lend lets []byte and pointer fields refer to the blocks and the Decoder, until it is next used.
	lend bool
	// nulls are those of the column that is being filled, or nil.
	nulls []bool
}

func (d *Decoder) start(rows *batch.Batch, dst raw.Records, lend bool) *job {
	// Field by field: a literal would be built aside and copied, which stalls the processor.
	b := &d.job
	b.Batch = rows
	b.rows = rows.Len()
	b.dst = dst
	b.lend = lend
	return b
}

// Decode sets every bound field of a Go row for each of a batch's, a column at a time. With lend, []byte and pointer
// fields may refer to the batch and the Decoder, until either is next used.
func (d *Decoder) Decode(rows *batch.Batch, dst raw.Records, lend bool) error {
	b := d.start(rows, dst, lend)
	if d.shape != structRows {
		return d.decodeValues(b)
	}
	d.lent = d.lent[:0]
	for _, slot := range d.ownedSlots {
		b.PrefetchBytes(slot)
	}
	for i := range d.targets {
		t := &d.targets[i]
		if err := d.fill(t, b); err != nil {
			return inColumn(t.column, err)
		}
	}
	return nil
}

var null = cell.Cell{Null: true}

// read returns one cell, checked as deeply as reading it needs, and lent until the next.
func (d *Decoder) read(t *target, b *job, row int) (*cell.Cell, error) {
	if t.slot < 0 {
		return &null, nil
	}
	c := &d.cells[t.slot]
	d.scratch = b.Cell(t.slot, row, c, d.scratch[:0])
	if !c.Null && !cell.Valid(&t.column.Type, c) {
		return nil, errs.Corrupt("a value is not of its type, %s", t.column.Type)
	}
	return c, nil
}

func (d *Decoder) decodeValues(b *job) error {
	for i := range b.rows {
		var list []any
		var named map[string]any
		if d.shape != mapRows {
			list = make([]any, len(d.targets))
			*raw.At[[]any](b.dst, i, d.whole) = list
		} else {
			named = make(map[string]any, len(d.targets))
			*raw.At[map[string]any](b.dst, i, d.whole) = named
		}
		for at := range d.targets {
			t := &d.targets[at]
			c, err := d.read(t, b, i)
			if err != nil {
				return inColumn(t.column, err)
			}
			if d.shape == mapRows {
				named[t.column.Name] = cell.Value(c, &t.column.Type)
			} else {
				list[at] = cell.Value(c, &t.column.Type)
			}
		}
	}
	return nil
}
