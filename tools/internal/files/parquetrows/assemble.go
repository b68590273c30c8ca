package parquetrows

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

// newAssembler returns an assembler of n's values as type t. It calls open for each leaf under n, and stores the
// result in leaves, which has a place for every leaf of the file.
func newAssembler(n *node, t *schema.Type, leaves []*leaf, open func(*node, *schema.Type) (*leaf, error)) (_ *assembler, err error) {
	a := &assembler{node: n, typ: t, leaves: leaves[n.firstLeaf:n.endLeaf], parts: make([]*assembler, len(n.parts))}
	if n.scalar != nil {
		a.leaves[0], err = open(n, t)
		return a, err
	}
	for i, part := range n.parts {
		at := i
		if n.kind == schema.Struct && t.Fields[i].Name != part.name {
			at = slices.IndexFunc(t.Fields, func(field schema.Column) bool { return field.Name == part.name })
		}
		if a.parts[at], err = newAssembler(part, &t.Fields[at].Type, leaves, open); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// read sets c to the next value, whose bytes are lent until the next call. Its first entry must repeat at parent's
// level, and be defined at least as deep.
func (a *assembler) read(parent levels, c *cell.Cell) error {
	first := a.leaves[0]
	if a.scalar != nil && first.hasValue(levels{a.def, parent.rep}) {
		first.entryAt++
		first.valueAt++
		if err := first.current.value(first.valueAt-1, c); err != nil {
			return &ValueError{Err: err}
		}
		return nil
	}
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
	case first.hasValue(levels{a.def, parent.rep}): // in the batch that peek has just decoded
		return a.read(parent, c)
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
		leaf.entryAt++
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
	for element := (levels{later.def, firstRep}); ; element = later {
		if err := a.appendParts(element, scratch); err != nil {
			return err
		}
		next, err := a.leaves[0].peek()
		if err != nil || next.rep != later.rep {
			return err
		}
	}
}

func (a *assembler) appendParts(parent levels, scratch *cell.Cell) (err error) {
	for i, part := range a.parts {
		if err := part.read(parent, scratch); err != nil {
			return err
		}
		if a.encoded, err = arrowconv.AppendPart(a.encoded, &a.typ.Fields[i], scratch); err != nil {
			return &ValueError{Err: err}
		}
	}
	return nil
}
