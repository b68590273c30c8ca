package text

import (
	"bytes"
	"math"
	"net/netip"
	"slices"
	"strconv"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// The NaNs that Java and Arrow write. Go's own has a stray low bit.
const (
	quietNaN32 = 0x7fc00000
	quietNaN64 = 0x7ff8000000000000
)

// numberTraits are the ways in which a number differs from plain digits.
type numberTraits uint16

const (
	negative    numberTraits = 1 << iota
	plus                     // +1
	fractional               // 1.5
	scientific               // 1e5
	signedPower              // 1e+05
	nonFinite                // NaN, Infinity
	grouped                  // 1,000
	spaced                   // 1 000
	accounting               // (1) or 1-
	typeset                  // with Unicode's minus sign
	leadingZero              // 01
)

// number is the shape of a number's text.
type number struct {
	traits          numberTraits
	whole, fraction int32 // how many digits come before and after the mark
}

func (n number) has(traits numberTraits) bool { return n.traits&traits != 0 }

// isCode reports whether a number is likelier a label, such as a postcode or a telephone number, than a quantity.
func (n number) isCode() bool {
	const phoneNumberWidth = 7
	return n.has(leadingZero) || n.has(plus|spaced) && !n.has(fractional|scientific) && n.whole >= phoneNumberWidth
}

// isAddress reports whether a number is like 192.168.100.200.
func (n number) isAddress(s []byte, mark byte) bool {
	if !n.has(grouped) || mark != ',' || n.whole <= 9 {
		return false
	}
	_, err := netip.ParseAddr(string(s))
	return err == nil
}

// scanNumber reports whether s is a number whose decimal mark is mark, and its shape.
func scanNumber(s []byte, mark byte) (n number, ok bool) {
	n.traits, s = cutSign(s)
	digits := countDigits(s)
	if digits == 0 && isAnyOf(s, "nan", "inf", "infinity") {
		return number{traits: nonFinite}, !n.has(accounting | typeset)
	}
	zeroFirst := digits > 0 && s[0] == '0'
	if zeroFirst && digits > 1 {
		n.traits |= leadingZero
	}
	n.whole = int32(digits)
	s = s[digits:]
	if len(s) > 3 && s[0] != mark && digits >= 1 && digits <= 3 && !zeroFirst {
		s = n.scanGroups(s, mark)
	}
	if len(s) > 0 && s[0] == mark {
		digits = countDigits(s[1:])
		n.traits |= fractional
		n.fraction = int32(digits)
		s = s[1+digits:]
	}
	if len(s) > 1 && s[0]|0x20 == 'e' && !n.has(grouped) {
		s = s[1:]
		if len(s) > 1 && (s[0] == '-' || s[0] == '+') {
			n.traits |= signedPower
			s = s[1:]
		}
		n.traits |= scientific
		s = s[countDigits(s):]
	}
	return n, len(s) == 0 && n.whole+n.fraction > 0
}

const minusSign = "\u2212"

func cutSign(s []byte) (numberTraits, []byte) {
	switch last := len(s) - 1; {
	case last < 1:
	case s[0] == '-':
		return negative, s[1:]
	case s[0] == '+':
		return plus, s[1:]
	case s[last] == '-':
		return negative | accounting, s[:last]
	case s[0] == '(' && s[last] == ')':
		return negative | accounting, s[1:last]
	case bytes.HasPrefix(s, []byte(minusSign)):
		return negative | typeset, s[len(minusSign):]
	}
	return 0, s
}

var groupSeparators = [][]byte{{','}, {'.'}, {' '}, {'\''}, []byte("\u00a0"), []byte("\u202f"), []byte("\u2019")}

// scanGroups passes over groups of three digits, each after the same separator.
func (n *number) scanGroups(s []byte, mark byte) (rest []byte) {
	for _, separator := range groupSeparators {
		if separator[0] == mark || !bytes.HasPrefix(s, separator) {
			continue
		}
		for bytes.HasPrefix(s, separator) && countDigits(s[len(separator):]) == 3 {
			n.traits |= grouped
			n.whole += 3
			s = s[len(separator)+3:]
		}
		if separator[0] == ' ' {
			n.traits |= spaced
		}
		break
	}
	return s
}

func countDigits(s []byte) int { return skipDigits(s, 0) }

// plain rewrites a scanned number in the form that strconv reads.
func (n number) plain(s []byte, mark byte) []byte {
	if !n.has(grouped|accounting|typeset) && (mark == '.' || !n.has(fractional)) {
		return s
	}
	plain := make([]byte, 0, len(s))
	if n.has(negative) {
		plain = append(plain, '-')
	}
	_, unsigned := cutSign(s)
	for _, b := range unsigned {
		if b == mark {
			plain = append(plain, '.')
		} else if isDigit(b) || b == '-' || b == '+' || b|0x20 == 'e' {
			plain = append(plain, b)
		}
	}
	return plain
}

func (p *Parser) parseNumber(s []byte, t *schema.Type) (cell.Cell, error) {
	mark := p.DecimalMark
	if mark == 0 {
		_, asPoint := scanNumber(s, '.')
		_, asComma := scanNumber(s, ',')
		// A point is the usual decimal mark, but in an integer column 1.000 is as likely to mean a thousand.
		if asPoint && asComma && (bytes.IndexByte(s, ',') >= 0 || t.Kind <= schema.Uint64 && bytes.IndexByte(s, '.') >= 0) {
			return cell.Cell{}, ambiguousMark(s)
		}
		mark = '.'
		if !asPoint {
			mark = ','
		}
	}
	if !p.Exact {
		return numberCell(s, mark, t)
	}
	c, err := p.number(s, mark, t)
	if err == nil {
		err = checkSpelling(s, mark, t.Kind)
	}
	return c, err
}

// number is numberCell, which does not round if the parser is Exact.
func (p *Parser) number(s []byte, mark byte, t *schema.Type) (cell.Cell, error) {
	c, err := numberCell(s, mark, t)
	if err == nil && p.Exact {
		err = checkRounding(s, mark, t.Kind, c)
	}
	return c, err
}

func numberCell(s []byte, mark byte, t *schema.Type) (cell.Cell, error) {
	n, ok := scanNumber(s, mark)
	if !ok {
		return cell.Cell{}, notA(s, t)
	}
	plain := n.plain(s, mark)
	switch t.Kind {
	case schema.Float32, schema.Float64:
		return floatCell(plain, t.Kind)
	case schema.Decimal:
		return cell.ParseDecimal(string(plain), t)
	default:
		if n.has(scientific) {
			return exponentInteger(s, plain, t)
		}
		whole := plain
		fraction := plain[:0]
		if n.has(fractional) {
			whole, fraction, _ = bytes.Cut(plain, []byte{'.'})
		}
		if n.has(nonFinite) || bytes.Count(fraction, []byte{'0'}) != len(fraction) {
			return cell.Cell{}, notA(s, t)
		}
		return integerCell(whole, t.Kind)
	}
}

// exponentInteger converts a whole number such as 1e+05, which is how R writes 100000.
func exponentInteger(s, plain []byte, t *schema.Type) (cell.Cell, error) {
	const (
		uint64Digits = 20
		// A spreadsheet rounds numbers of shortenedDigits or more. Like C's %g, it keeps five or six digits.
		shortenedDigits, keptDigits = 12, 5
	)
	at := bytes.IndexAny(plain, "eE")
	exponent, err := strconv.Atoi(string(plain[at+1:]))
	if err != nil || exponent > uint64Digits || exponent < -uint64Digits {
		return cell.Cell{}, outOfRange(s, t.Kind)
	}
	whole, fraction, _ := bytes.Cut(plain[:at], []byte{'.'})
	digits := slices.Concat(whole, fraction)
	zeros := exponent - len(fraction)
	for ; zeros < 0 && bytes.HasSuffix(digits, []byte{'0'}); zeros++ {
		digits = digits[:len(digits)-1]
	}
	switch written := len(bytes.TrimLeft(digits, "+-0")); {
	case written == 0:
		return integerCell([]byte{'0'}, t.Kind)
	case zeros < 0:
		return cell.Cell{}, notA(s, t)
	case zeros > 0 && (written >= keptDigits || plain[at] == 'E' && written+zeros >= shortenedDigits):
		return cell.Cell{}, errs.Invalid("%s may be a longer number that was rounded when it was saved, so it is not taken as %s", Quote(s), t)
	}
	return integerCell(append(digits, bytes.Repeat([]byte{'0'}, zeros)...), t.Kind)
}

// integerCell converts digits that may follow a sign.
func integerCell(s []byte, kind schema.Kind) (cell.Cell, error) {
	var magnitude uint64
	for _, b := range s {
		if !isDigit(b) {
			continue
		}
		digit := uint64(b - '0')
		if magnitude >= math.MaxUint64/10 && magnitude > (math.MaxUint64-digit)/10 {
			return cell.Cell{}, outOfRange(s, kind)
		}
		magnitude = magnitude*10 + digit
	}
	value := int64(magnitude)
	below := magnitude != 0 && s[0] == '-'
	if below {
		value = -value
	}
	switch {
	case kind == schema.Uint64 && !below:
		return cell.OfUint64(magnitude), nil
	case kind != schema.Uint64 && below == (value < 0) && cell.Fits(value, kind):
		return cell.Cell{Int: value}, nil
	}
	return cell.Cell{}, outOfRange(s, kind)
}

func floatCell(s []byte, kind schema.Kind) (cell.Cell, error) {
	bits := 64
	nan := cell.Cell{Int: quietNaN64}
	if kind == schema.Float32 {
		bits = 32
		nan = cell.Cell{Int: quietNaN32}
	}
	if last := len(s) - 1; s[last]|0x20 == 'n' { // strconv takes no sign before a NaN, though C prints one
		return nan, nil
	}
	value, err := strconv.ParseFloat(string(s), bits)
	switch {
	case err != nil || value == 0 && len(significand(s)) > 0:
		return cell.Cell{}, outOfRange(s, kind)
	case kind == schema.Float32:
		return cell.OfFloat32(float32(value)), nil
	}
	return cell.OfFloat64(value), nil
}

// significand returns a plain number from its first digit that is not zero to its last.
func significand(s []byte) []byte {
	if exponent := bytes.IndexAny(s, "eE"); exponent >= 0 {
		s = s[:exponent]
	}
	return bytes.Trim(s, "+-0.")
}

// appendDigits appends the digits of a plain number's significand.
func appendDigits(to, s []byte) []byte {
	whole, fraction, _ := bytes.Cut(significand(s), []byte{'.'})
	return append(append(to, whole...), fraction...)
}

// printsAs reports whether a float has these significant digits, when printed to as many or to the fewest.
func printsAs(value float64, bits int, digits []byte) bool {
	var printed, kept [32]byte
	for _, precision := range [...]int{-1, len(digits) - 1} {
		if bytes.Equal(digits, appendDigits(kept[:0], strconv.AppendFloat(printed[:0], value, 'e', precision, bits))) {
			return true
		}
	}
	return false
}

// IsCode reports whether a value has the shape of a number, but is likelier a label, as 02134 is.
func IsCode(value []byte) bool {
	n, ok := scanNumber(value, '.')
	return ok && n.isCode()
}

// IsNonFinite reports whether a value is a float that is written as a word, such as NaN.
func IsNonFinite(value []byte) bool {
	n, ok := scanNumber(value, '.')
	return ok && n.has(nonFinite)
}

// IsNumeric reports whether a kind is an integer, a float or a decimal.
func IsNumeric(kind schema.Kind) bool {
	return kind >= schema.Int8 && kind <= schema.Uint64 || kind >= schema.Float32 && kind <= schema.Decimal
}
