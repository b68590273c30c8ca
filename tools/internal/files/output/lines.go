package output

import (
	"fmt"
	"slices"

	"github.com/cistern/cistern/internal/batch"
)

// lines is a format of text.
type lines struct {
	out *sink
	speller
}

// A speller is what differs between the formats of text.
type speller interface {
	// survey sees all rows in order, before they are spelled. None is until ready reports true, or the rows end.
	survey(v *batch.Vectors)
	ready() bool

	appendHeader(dst []byte, terminal bool) []byte
	// appendRow is safe for concurrent use. first says that no row comes before this one in the whole output.
	appendRow(dst []byte, v *batch.Vectors, row int, first, terminal bool) ([]byte, error)
	// trailer follows the last row. complete is false after a failure.
	trailer(complete bool) string
}

// plainLines is the part of a speller that most leave empty.
type plainLines struct{}

func (plainLines) survey(*batch.Vectors)                  {}
func (plainLines) ready() bool                            { return true }
func (plainLines) appendHeader(dst []byte, _ bool) []byte { return dst }
func (plainLines) trailer(bool) string                    { return "" }

// escapeIf makes the text after start safe for a terminal, if it goes to one.
func escapeIf(terminal bool, text []byte, start int) []byte {
	if !terminal {
		return text
	}
	return escapeFrom(text, start)
}

func (l *lines) newPiece() piece    { return &textPiece{lines: l} }
func (l *lines) start() error       { return l.out.write(l.appendHeader(nil, l.out.terminal)) }
func (l *lines) finish() error      { return l.out.write([]byte(l.trailer(true))) }
func (l *lines) canStopShort() bool { return l.ready() }
func (l *lines) stopShort()         { _ = l.out.write([]byte(l.trailer(false))) }

type textPiece struct {
	lines *lines
	rows  *batch.Vectors
	text  []byte
}

func (p *textPiece) add(v *batch.Vectors) {
	p.lines.survey(v)
	if p.rows == nil {
		p.rows = v.Empty()
	}
	if p.rows.Len() == 0 {
		p.rows.Swap(v)
	} else {
		p.rows.AppendPresent(v)
	}
}

func (p *textPiece) size() int   { return p.rows.Size() }
func (p *textPiece) full() bool  { return p.size() >= WriteBytes/2 && p.lines.ready() }
func (p *textPiece) emit() error { return p.lines.out.write(p.text) }
func (p *textPiece) reset()      { p.rows.Reset() }

func (p *textPiece) encode(before int64) error {
	text := slices.Grow(p.text[:0], 2*p.size())
	terminal := p.lines.out.terminal
	for row := range p.rows.Len() {
		longer, err := p.lines.appendRow(text, p.rows, row, before == 0 && row == 0, terminal)
		if err != nil {
			p.text = text
			return fmt.Errorf("output row %d: %w", before+int64(row)+1, err)
		}
		text = longer
	}
	p.text = text
	return nil
}
