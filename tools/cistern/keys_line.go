package main

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
	"github.com/cistern/cistern/tools/internal/selection"
)

// lineParser reads the lines of a file of keys, with no allocation for each.
type lineParser struct {
	keySource
	values  text.Parser
	cells   cell.Row
	line    bytes.Buffer
	decoder jsontext.Decoder
}

// reset ends the loan of every key so far.
func (p *lineParser) reset() {
	p.values.Reset()
	p.cells = p.cells[:0]
}

func (p *lineParser) parse(line []byte) (cell.Row, error) {
	p.line = *bytes.NewBuffer(line)
	p.decoder.Reset(&p.line)
	if p.decoder.PeekKind() != '[' {
		return nil, p.notAnArray(line)
	}
	start := len(p.cells)
	var firstBad error // it waits, since a line of the wrong shape or length says more
	badAt := -1
	err := text.EachElement(&p.decoder, func() error {
		at := len(p.cells) - start
		p.cells = append(p.cells, cell.Cell{})
		if at >= len(p.columns) || firstBad != nil {
			return p.decoder.SkipValue()
		}
		raw, err := p.decoder.ReadValue()
		if err != nil {
			return err
		}
		value, err := p.values.ParseJSONScalar(raw, &p.columns[at].Type)
		p.cells[start+at] = value
		if errors.Is(err, errs.ErrInvalid) {
			firstBad = err
			badAt = at
			return nil
		}
		return err
	})
	if err != nil || p.decoder.InputOffset() != int64(len(line)) {
		return nil, p.notAnArray(line)
	}
	key := slices.Clip(p.cells[start:])
	if err := p.checkLength(len(key)); err != nil {
		return nil, err
	}
	return key, selection.ParseKey(key, p.columns, func(i int, _ *schema.Type) (cell.Cell, error) {
		if i == badAt {
			return cell.Cell{}, firstBad
		}
		return key[i], nil
	})
}

func (s keySource) notAnArray(line []byte) error {
	return errs.Invalid("%s is not a JSON array: write [%s] on each line", text.Quote(line), s.names())
}
