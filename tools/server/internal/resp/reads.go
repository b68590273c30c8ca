package resp

import "github.com/cistern/cistern/tools/server/internal/request"

// Each read has a function that says which columns it wants, and one that answers it.

func wantValue(s *source, _ [][]byte) {
	if s.layout.value < 0 {
		s.wantsAll = true
	} else {
		s.want(s.layout.value)
	}
}

func wantAll(s *source, _ [][]byte) { s.wantsAll = true }

func wantFields(s *source, args [][]byte) {
	for _, name := range args[1:] {
		if column, ok := s.layout.byName[string(name)]; ok {
			s.want(column)
		}
	}
}

func (b *batch) get(c *call) error { return b.writeValue(c.lookups[0]) }

func (b *batch) mget(c *call) error {
	b.out.array(len(c.lookups))
	for _, l := range c.lookups {
		if err := b.writeValue(l); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) writeValue(l lookup) error {
	row, err := b.row(l)
	if err != nil {
		return err
	}
	s := l.source
	switch {
	case s.layout.value >= 0:
		return b.writeField(s, s.layout.value, row)
	case s.rows.IsAbsent(row):
		b.out.null()
		return b.spill()
	}
	b.scratch, err = s.layout.object.AppendClaimed(b.claim, b.scratch[:0], s.rows.Vectors, row)
	if err != nil {
		return err
	}
	b.out.bulk(b.scratch)
	return b.spill()
}

// writeField gives a null for an absent row too.
func (b *batch) writeField(s *source, column, row int) (err error) {
	values := s.values(column)
	switch {
	case values.Null(row):
		b.out.null()
	case request.IsBytes(&s.layout.schema.Columns[column]):
		b.out.bulk(values.Bytes(row))
	default:
		b.scratch, err = s.layout.fields.AppendClaimed(b.claim, b.scratch[:0], column, values, row)
		if err != nil {
			return err
		}
		b.out.bulk(b.scratch)
	}
	return b.spill()
}

func (b *batch) exists(c *call) error {
	found := 0
	for _, l := range c.lookups {
		row, err := b.row(l)
		if err != nil {
			return err
		}
		if !l.source.rows.IsAbsent(row) {
			found++
		}
	}
	b.out.integer(found)
	return nil
}

func (b *batch) hmget(c *call) error {
	b.out.array(len(c.args) - 1)
	return b.hget(c)
}

// hget writes each field that the call names.
func (b *batch) hget(c *call) error {
	row, err := b.row(c.lookups[0])
	if err != nil {
		return err
	}
	s := c.lookups[0].source
	for _, name := range c.args[1:] {
		column, ok := s.layout.byName[string(name)]
		if !ok {
			b.out.null()
		} else if err := b.writeField(s, column, row); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) hgetall(c *call) error {
	row, err := b.row(c.lookups[0])
	if err != nil {
		return err
	}
	s := c.lookups[0].source
	present := 0
	for column := range s.rows.Columns {
		if !s.values(column).Null(row) {
			present++
		}
	}
	b.out.pairs(present)
	for column, label := range s.layout.labels {
		if s.values(column).Null(row) {
			continue
		}
		b.out.raw(label)
		if err := b.writeField(s, column, row); err != nil {
			return err
		}
	}
	return nil
}
