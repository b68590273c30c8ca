package text

import (
	"bytes"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

type numberFacts struct {
	number                     // every trait seen, and the most digits
	finite          bool       // some value is more than a word
	marked          firstValue // has a mark or a separator
	markedWithComma bool
	code            firstValue // is likelier a label than a quantity
	accounting      firstValue
	pastInt64       firstValue
	pastUint64      bool
	pastFloat       firstValue // has more digits than a float64 keeps
	neverFloat      bool       // and cannot have been printed from one
	exponent        firstValue // in text other than JSON, where 12E3 may be a label
}

func (s *Survey) tryNumber(value []byte, at Place) (fits readings) {
	for r := asPointNumber; r <= asCommaNumber; r++ {
		if s.tried.has(r) && s.observeNumber(r, value, at) {
			fits |= 1 << r
			if facts := &s.numbers[r-asPointNumber]; facts.has(scientific) { // first true at the value that made it so
				facts.exponent.see(value, at)
			}
		}
	}
	return fits
}

const (
	float64Digits  = 15 // survive a trip through a float64
	shortestDigits = 17 // are enough to spell any float64
	float32Digits  = 6
)

// observeNumber reports whether a value fits a reading as a number.
func (s *Survey) observeNumber(r reading, value []byte, at Place) bool {
	f := &s.numbers[r-asPointNumber]
	mark := decimalMarks[r]
	n, ok := scanNumber(value, mark)
	if !ok {
		return false
	}
	if n.has(scientific) || n.whole+n.fraction > float64Digits {
		plain := n.plain(value, mark)
		if !n.has(scientific | fractional) {
			f.observeLongInteger(plain, at)
		} else if !f.observeLongFloat(plain, n, at) {
			return false
		}
	}
	if n.isAddress(value, mark) {
		s.addresses[r-asPointNumber]++
	}
	if n.has(fractional|grouped) && !f.markedWithComma {
		f.marked.see(value, at)
		f.markedWithComma = bytes.IndexByte(value, ',') >= 0
	}
	if n.isCode() {
		f.code.see(value, at)
	}
	if n.has(accounting) {
		f.accounting.see(value, at)
	}
	f.finite = f.finite || !n.has(nonFinite)
	f.number = number{f.traits | n.traits, max(f.whole, n.whole), max(f.fraction, n.fraction)}
	return true
}

// observeLongFloat reports whether a number is within the range of a float64.
func (f *numberFacts) observeLongFloat(plain []byte, n number, at Place) bool {
	c, err := floatCell(plain, schema.Float64)
	if err != nil {
		return false
	}
	var buffer [32]byte
	digits := appendDigits(buffer[:0], plain)
	changed := len(digits) > float64Digits && !printsAs(cell.Float64(c.Int), 64, digits)
	long := len(digits) > shortestDigits
	if changed && long || !n.has(scientific) && (changed || long) {
		f.pastFloat.see(plain, at)
	}
	// Some runtimes print a float's last digit loosely, but none prints so many.
	f.neverFloat = f.neverFloat || changed && long
	return true
}

func (f *numberFacts) observeLongInteger(plain []byte, at Place) {
	c, err := integerCell(plain, schema.Int64)
	if err != nil {
		f.pastInt64.see(plain, at)
		if _, err := integerCell(plain, schema.Uint64); err != nil {
			f.pastUint64 = true
		}
	}
	if err != nil || c.Int > maxFloatInteger || c.Int < -maxFloatInteger {
		f.pastFloat.see(plain, at)
		f.neverFloat = true
	}
}
