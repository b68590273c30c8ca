package cell

// Vector is one column of some rows, with values as cells hold them.
type Vector struct {
	// Nulls has an element for each row, or is empty if none is null. A null's value is 0, or has no bytes.
	Nulls []bool
	// Ints has the values if Offsets is nil, which it is unless IsBytes.
	Ints []int64
	// Otherwise the i-th is Data[Offsets[i]:Offsets[i+1]].
	Offsets []int32
	Data    []byte
}

// Len returns how many values there are.
func (v *Vector) Len() int {
	if v.Offsets == nil {
		return len(v.Ints)
	}
	return len(v.Offsets) - 1
}

// Null reports whether the i-th value is null.
func (v *Vector) Null(i int) bool { return len(v.Nulls) > 0 && v.Nulls[i] }

// Bytes lends the i-th value of a column that cells hold as bytes.
func (v *Vector) Bytes(i int) []byte { return v.Data[v.Offsets[i]:v.Offsets[i+1]:v.Offsets[i+1]] }

// Cell lends the i-th value.
func (v *Vector) Cell(i int) Cell {
	switch {
	case v.Null(i):
		return Cell{Null: true}
	case v.Offsets != nil:
		return Cell{Bytes: v.Bytes(i)}
	default:
		return Cell{Int: v.Ints[i]}
	}
}

// Slice lends the values from one position up to another. Its offsets need not start at 0.
func (v *Vector) Slice(from, to int) Vector {
	var part Vector
	if len(v.Nulls) > 0 {
		part.Nulls = v.Nulls[from:to]
	}
	if v.Offsets == nil {
		part.Ints = v.Ints[from:to]
	} else {
		part.Offsets = v.Offsets[from : to+1]
		part.Data = v.Data
	}
	return part
}

// Truncate drops all but the first values, and keeps their memory.
func (v *Vector) Truncate(rows int) {
	v.Nulls = v.Nulls[:min(rows, len(v.Nulls))]
	if v.Offsets == nil {
		v.Ints = v.Ints[:rows]
	} else {
		v.Offsets = v.Offsets[:rows+1]
		v.Data = v.Data[:v.Offsets[rows]]
	}
}

// PadNulls gives Nulls an element for each of so many rows. Those that it adds are false.
func (v *Vector) PadNulls(rows int) { v.Nulls = append(v.Nulls, make([]bool, rows-len(v.Nulls))...) }

// AppendCell copies a value. A null must have no integer and no bytes.
func (v *Vector) AppendCell(c *Cell) {
	if c.Null || len(v.Nulls) > 0 {
		v.PadNulls(v.Len())
		v.Nulls = append(v.Nulls, c.Null)
	}
	if v.Offsets == nil {
		v.Ints = append(v.Ints, c.Int)
		return
	}
	v.Data = append(v.Data, c.Bytes...)
	v.Offsets = append(v.Offsets, int32(len(v.Data)))
}

// AppendRange copies another vector's values from one position up to another.
func (v *Vector) AppendRange(src *Vector, from, to int) {
	if len(src.Nulls) > 0 {
		v.PadNulls(v.Len())
		v.Nulls = append(v.Nulls, src.Nulls[from:to]...)
	} else if len(v.Nulls) > 0 {
		v.PadNulls(v.Len() + to - from)
	}
	if v.Offsets == nil {
		v.Ints = append(v.Ints, src.Ints[from:to]...)
		return
	}
	shift := int32(len(v.Data)) - src.Offsets[from]
	v.Offsets = append(v.Offsets, src.Offsets[from+1:to+1]...)
	added := v.Offsets[len(v.Offsets)-(to-from):]
	for i := range added {
		added[i] += shift
	}
	v.Data = append(v.Data, src.Data[src.Offsets[from]:src.Offsets[to]]...)
}
