package parquetcols

import (
	"slices"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// assembler puts the values of one node together from its leaves. Every entry that it takes must have the levels
// that the others imply, so leaves that disagree are an error and never shift a value to another row.
type assembler struct {
	*node
	typ    *schema.Type
	leaves []*leaf
	parts  []*assembler // in the order of typ's fields

	encoded []byte
}

// newAssembler returns an assembler of n's values as type t, given the leaves under n. It calls convert for each leaf.
func newAssembler(n *node, t *schema.Type, leaves []*leaf, convert func(*leaf, *node, *schema.Type)) *assembler {
	a := &assembler{node: n, typ: t, leaves: leaves, parts: make([]*assembler, len(n.parts))}
	if n.scalar != nil {
		convert(leaves[0], n, t)
	}
	for i, part := range n.parts {
		at := i
		if n.kind == schema.Struct && t.Fields[i].Name != part.name {
			at = slices.IndexFunc(t.Fields, func(field schema.Column) bool { return field.Name == part.name })
		}
		a.parts[at] = newAssembler(part, &t.Fields[at].Type, leaves[part.firstLeaf-n.firstLeaf:part.endLeaf-n.firstLeaf], convert)
	}
	return a
}

// readRows is an arrowconv.Reader of a whole column.
func (a *assembler) readRows(dst *cell.Vector, count, limit int) error {
	if a.scalar != nil {
		return a.leaves[0].readRows(dst, count, limit)
	}
	var row cell.Cell
	for taken := 0; taken < count && (taken == 0 || len(dst.Data) < limit); taken++ {
		if err := a.read(levels{}, &row); err != nil {
			return err
		}
		dst.AppendCell(&row)
	}
	return nil
}

// finish checks that the row group's last row took every entry, and lets go of the pages.
func (a *assembler) finish() error {
	for _, leaf := range a.leaves {
		if err := leaf.finish(); err != nil {
			return err
		}
	}
	return nil
}

// read sets c to the next value, whose bytes are lent until the next call. Its first entry must repeat at parent's
// level, and be defined at least as deep.
func (a *assembler) read(parent levels, c *cell.Cell) error {
	first := a.leaves[0]
	next, err := first.peek()
	switch {
	case err != nil:
		return err
	case next.rep != parent.rep || next.def < parent.def:
		return first.damaged(errLevels)
	case next.def < a.def:
		*c = cell.Cell{Null: true}
		return a.skip(next)
	case a.scalar == nil:
		return a.readNested(next, c)
	case next.def == a.def:
		return first.takeValue(c)
	}
	return first.damaged(errLevels)
}

// skip takes the entry that each leaf has for a null, or for an empty list or map.
func (a *assembler) skip(want levels) error {
	for _, leaf := range a.leaves {
		next, err := leaf.peek()
		if err != nil {
			return err
		}
		if next != want {
			return leaf.damaged(errLevels)
		}
		leaf.skipEntries(1)
		if !leaf.padsNulls || a.scalar != nil {
			continue
		}
		if err := leaf.skipPadding(levels{want.def, a.rep}); err != nil {
			return err
		}
	}
	return nil
}

func (a *assembler) readNested(next levels, c *cell.Cell) (err error) {
	a.encoded = a.encoded[:0]
	switch {
	case a.kind == schema.Struct:
		err = a.appendParts(levels{a.def, next.rep}, c)
	case next.def == a.def:
		err = a.skip(next)
	default:
		err = a.appendElements(next.rep, c)
	}
	*c = cell.Cell{Bytes: a.encoded}
	return err
}

func (a *assembler) appendElements(firstRep int16, scratch *cell.Cell) error {
	later := a.repeated()
	ofNumbers := a.kind == schema.List && a.parts[0].scalar != nil && !cell.IsBytes(a.parts[0].typ)
	for element := (levels{later.def, firstRep}); ; element = later {
		var err error
		if ofNumbers && a.leaves[0].isAtValue() {
			err = a.appendNumbers(later.rep)
		} else {
			err = a.appendParts(element, scratch)
		}
		if err != nil {
			return err
		}
		next, err := a.leaves[0].peek()
		if err != nil || next.rep != later.rep {
			return err
		}
	}
}

// appendNumbers adds a list's next element, which is a number, and as many more as can be had at once.
func (a *assembler) appendNumbers(laterRep int16) error {
	values, err := a.leaves[0].takeNumbers(laterRep)
	if err != nil {
		return err
	}
	if a.encoded, err = arrowconv.AppendNumbers(a.encoded, &a.typ.Fields[0], &cell.Vector{Ints: values}); err != nil {
		return &arrowconv.ValueError{Err: err}
	}
	return nil
}

func (a *assembler) appendParts(parent levels, scratch *cell.Cell) (err error) {
	for i, part := range a.parts {
		if err := part.read(parent, scratch); err != nil {
			return err
		}
		if a.encoded, err = arrowconv.AppendPart(a.encoded, &a.typ.Fields[i], scratch); err != nil {
			return &arrowconv.ValueError{Err: err}
		}
	}
	return nil
}
