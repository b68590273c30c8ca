package reads

import (
	"bytes"
	"strings"
)

// csvEncoder is a lineEncoder with its own way to fail, since nearly any text is CSV.
type csvEncoder struct {
	lineEncoder
	columns int
}

func (r *reply) startCSV(p *projection, exact bool) {
	rows := p.csv
	if exact {
		rows = p.exactCSV
	}
	r.pending = rows().AppendHeader(r.pending)
	r.encoder = &csvEncoder{lineEncoder{speller: rows()}, len(p.columns)}
}

// appendFailure writes a line with a field too many, whose quote is never closed. A reader that minds neither shows
// the first field.
func (c *csvEncoder) appendFailure(dst, report []byte) []byte {
	dst = append(dst, cutShort+strings.Repeat(",", c.columns)+`"`...)
	return append(dst, bytes.ReplaceAll(report, []byte(`"`), []byte("'"))...)
}
