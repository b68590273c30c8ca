package batch

// leastScatteredColumns is the fewest for which it pays to read a row at a time.
const leastScatteredColumns = 4

// appendScattered is appendByColumn for rows that are each in a block of their own, as those of a get mostly are.
// It reads all of a row's integers at once, which spares finding the row's block again for each column.
func (v *Vectors) appendScattered(b *Batch) (invalid *Vector) {
	b.intSlots = b.intSlots[:0]
	for i := range v.Columns {
		if c := &v.Columns[i]; c.Offsets == nil {
			b.intSlots = append(b.intSlots, c.slot)
		}
	}
	rows := b.Len()
	values, mayBeNull := b.readByRow(b.intSlots)
	for i := range v.Columns {
		c := &v.Columns[i]
		if c.Offsets != nil {
			if !c.append(b, v.rows) {
				return c
			}
			continue
		}
		var nulls []bool
		if mayBeNull {
			nulls = b.Nulls(c.slot)
		}
		c.Ints = append(c.Ints, values[:rows]...)
		values = values[rows:]
		if !c.appendNulls(nulls, v.rows, rows) || !c.finishInts(c.Ints[v.rows:], nulls) {
			return c
		}
	}
	return nil
}

// readByRow returns the picks of some integer columns, one column after another. They are lent as those of Ints are.
func (b *Batch) readByRow(slots []int) (values []int64, mayBeNull bool) {
	if len(slots) == 0 {
		return nil, false
	}
	b.ints = resize(b.ints, len(slots)*len(b.Picks))
	layout := -1
	for i, pick := range b.Picks {
		span := &b.Spans[pick.Span]
		if span.Layout != layout {
			layout = span.Layout
			b.storedSlots = b.storedSlots[:0]
			for _, slot := range slots {
				b.storedSlots = append(b.storedSlots, b.slotIn(span, slot))
			}
		}
		if span.Block.RowInts(b.storedSlots, int(pick.Row), b.ints[i:], len(b.Picks)) {
			mayBeNull = true
		}
	}
	return b.ints, mayBeNull
}
