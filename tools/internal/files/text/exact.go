package text

import (
	"errors"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// ErrChanged marks a value that is refused only because the parser is Exact.
var ErrChanged = errors.New("would be changed")

func changed(s []byte, kind schema.Kind, how string) error {
	return errs.Invalid("%s %w: as %s it %s", Quote(s), ErrChanged, kind, how)
}

// checkSpelling refuses text that has the shape of a number, but that inference would leave as text.
func checkSpelling(s []byte, mark byte, kind schema.Kind) error {
	n, _ := scanNumber(s, mark)
	isLabel := n.has(scientific|accounting) && !n.has(fractional|signedPower)
	if isLabel || n.isCode() || n.isAddress(s, mark) {
		return changed(s, kind, "loses its spelling")
	}
	return nil
}

// checkRounding refuses a number that a float does not hold to all the digits written.
func checkRounding(s []byte, mark byte, kind schema.Kind, c cell.Cell) error {
	if kind != schema.Float32 && kind != schema.Float64 {
		return nil
	}
	value := cell.Float64(c.Int)
	bits := 64
	safeDigits := float64Digits
	if kind == schema.Float32 {
		value = float64(cell.Float32(c.Int))
		bits = 32
		safeDigits = float32Digits
	}
	n, _ := scanNumber(s, mark)
	if int(n.whole+n.fraction) <= safeDigits {
		return nil
	}
	var buffer [32]byte
	digits := appendDigits(buffer[:0], n.plain(s, mark))
	if len(digits) <= safeDigits || printsAs(value, 64, digits) || printsAs(value, bits, digits) {
		return nil
	}
	return changed(s, kind, "is rounded")
}

// checkTime refuses a time that would gain a zone or lose one, and a date that may be a version number.
func (p *Parser) checkTime(s []byte, m *parsedTime, kind schema.Kind) error {
	switch {
	case m.has(versionLike) && !m.has(hasClock) && p.DateOrder == "":
		return changed(s, kind, "loses its spelling")
	case kind == schema.Timestamp && !m.has(zoned):
		return changed(s, kind, "is taken to be in UTC, though it has no zone")
	case kind != schema.Timestamp && m.has(zoned):
		return changed(s, kind, "loses its zone")
	default:
		return nil
	}
}
