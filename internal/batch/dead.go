package batch

import "slices"

// AppendWithDead is Append for a batch in which some rows only delete their keys. What a block has for such a row
// after the key need not be valid, so it is not copied: the row gets 0 or no bytes there, and is not null.
func (v *Vectors) AppendWithDead(b *Batch, dead []bool) error {
	keys := len(b.Layouts[0].Schema.Key)
	for i := range v.Columns {
		c := &v.Columns[i]
		var valid bool
		if c.slot < keys {
			valid = c.append(b, v.rows)
		} else {
			valid = c.appendLive(b, v.rows, dead)
		}
		if !valid {
			return v.endBatch(b, c)
		}
	}
	return v.endBatch(b, nil)
}

// appendLive is append, but for the dead rows.
func (v *Vector) appendLive(b *Batch, before int, dead []bool) bool {
	nulls := b.Nulls(v.slot)
	b.blanks = append(b.blanks[:0], dead...)
	for i, null := range nulls {
		b.blanks[i] = dead[i] || null
		nulls[i] = !dead[i] && null
	}
	if !slices.Contains(nulls, true) {
		nulls = nil
	}
	return v.appendNulls(nulls, before, b.Len()) && v.appendValues(b, before, b.blanks)
}
