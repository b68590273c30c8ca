package text

import (
	"encoding/binary"
	"math"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// plain is a value as programs usually write it: -12, 3.25, true, or a time in ISO 8601's form. Its type holds it
// unchanged, and one scan of it serves both a survey and a parser.
type plain struct {
	stored int64 // as a cell of its kind holds it
	kind   schema.Kind
	form   form
}

// form is all that a survey can tell of a plain value: two values of one form teach it the same.
type form uint16

const (
	notPlain form = iota
	boolForm
	dateForm
	localTimeForm
	zonedTimeForm
	firstNumberForm

	// maxPlainDigits fit a uint64.
	maxPlainDigits = 19
	// pastFloatFraction stands for the fraction of a whole number that a float64 may not hold.
	pastFloatFraction = maxPlainDigits + 1
	formCount         = firstNumberForm + 2*(maxPlainDigits+1)*(pastFloatFraction+1)

	maxFloatInteger = 1 << 53
)

// numberForm takes 1 for a negative sign, and no whole digits for a lone zero.
func numberForm(sign, whole, fraction int) form {
	return firstNumberForm + form(2*(whole*(pastFloatFraction+1)+fraction)+sign)
}

func (v plain) isTime() bool { return v.form >= dateForm && v.form <= zonedTimeForm }

// scanPlain returns a value with the form notPlain unless s is plain.
func scanPlain(s []byte) plain {
	switch {
	case len(s) == 0:
		return plain{}
	case s[0] > '9':
		return plainBool(s)
	case len(s) >= len("2006-01-02") && s[4] == '-' && s[7] == '-':
		return plainTime(s)
	default:
		return plainNumber(s)
	}
}

func plainBool(s []byte) plain {
	switch string(s) {
	case "true", "True", "TRUE":
		return plain{1, schema.Bool, boolForm}
	case "false", "False", "FALSE":
		return plain{0, schema.Bool, boolForm}
	}
	return plain{}
}

func plainTime(s []byte) plain {
	const secondsPerDay = 24 * 60 * 60
	m, ok := scanTime(s, "")
	if !ok || m.traits&^(hasClock|zoned) != 0 {
		return plain{}
	}
	seconds := m.instant().Unix()
	micros := seconds*1e6 + int64(m.micros)
	switch {
	case m.has(zoned):
		return plain{micros, schema.Timestamp, zonedTimeForm}
	case m.has(hasClock):
		return plain{micros, schema.TimestampNTZ, localTimeForm}
	default:
		return plain{seconds / secondsPerDay, schema.Date, dateForm}
	}
}

func plainNumber(s []byte) plain {
	sign := 0
	if s[0] == '-' {
		sign = 1
	}
	digits, point := takeDigits(s, sign, 0)
	whole := point - sign
	switch {
	case whole == 0, whole > maxPlainDigits, whole > 1 && s[sign] == '0':
		return plain{}
	case digits == 0:
		whole = 0
	}
	if point == len(s) {
		return plainInteger(sign, whole, digits)
	}
	if s[point] != '.' {
		return plain{}
	}
	digits, end := takeDigits(s, point+1, digits)
	fraction := end - point - 1
	if end < len(s) || fraction == 0 || whole+fraction > maxPlainDigits {
		return plain{}
	}
	bits, ok := nearestFloat(digits, fraction)
	if !ok {
		return plain{}
	}
	value := math.Float64frombits(bits | uint64(sign)<<63)
	return plain{cell.OfFloat64(value).Int, schema.Float64, numberForm(sign, whole, fraction)}
}

func plainInteger(sign, whole int, magnitude uint64) plain {
	if magnitude > math.MaxInt64 || magnitude == 0 && sign == 1 { // as a float, -0 is not 0
		return plain{}
	}
	fraction := 0
	if magnitude > maxFloatInteger {
		fraction = pastFloatFraction
	}
	return plain{int64(magnitude) * int64(1-2*sign), schema.Int64, numberForm(sign, whole, fraction)}
}

// takeDigits appends the digits that start at s[at] to a number, and returns where they end. The number may overflow.
func takeDigits(s []byte, at int, number uint64) (uint64, int) {
	if len(s) < 8 {
		for ; at < len(s) && isDigit(s[at]); at++ {
			number = number*10 + uint64(s[at]-'0')
		}
		return number, at
	}
	for {
		from := min(at, len(s)-8)
		word := binary.LittleEndian.Uint64(s[from:]) >> (8 * uint(at-from))
		count := firstMatch(nonDigits(word))
		number = number*wordScales[count] + eightDigits(word<<(8*uint(8-count)))
		at += count
		if count < 8 {
			return number, at
		}
	}
}

var wordScales = [9]uint64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

var powersOfTen, powersOfFive = func() (tens [maxPlainDigits + 1]float64, fives [maxPlainDigits + 1]uint64) {
	five := uint64(1)
	for i := range fives {
		tens[i] = math.Pow10(i)
		fives[i] = five
		five *= 5
	}
	return tens, fives
}()

// nearestFloat returns the bits of the float64 that is nearest to digits / 10^scale. It fails unless that float, printed
// to as many places, gives those digits again, and in some rare cases even so.
func nearestFloat(digits uint64, scale int) (bits uint64, ok bool) {
	const (
		mantissaBits = 52
		implicitBit  = 1 << mantissaBits
		exponentBias = 1023 + mantissaBits
		// mostSteps bounds how far two roundings can put the quotient from the nearest float.
		mostSteps = 4
	)
	if digits >= 1e17 {
		return 0, false
	}
	bits = math.Float64bits(float64(int64(digits)) / powersOfTen[scale])
	if digits < 1e15 { // both operands are exact, and a float64 keeps 15 digits
		return bits, true
	}
	// The quotient is mantissa / 2^(shift+scale). Times 10^scale * 2^shift, it and the number are both integers, and one
	// step between floats is 5^scale. Their difference is small, so it survives the overflow of both.
	mantissa := bits&(implicitBit-1) | implicitBit
	shift := exponentBias - int(bits>>mantissaBits) - scale
	if shift < 0 || mantissa < implicitBit+mostSteps || mantissa > 2*implicitBit-mostSteps { // steps differ past a power of two
		return 0, false
	}
	step := int64(powersOfFive[scale])
	short := int64(digits<<shift - mantissa*uint64(step))
	for ; 2*short > step; short -= step {
		bits++
	}
	for ; 2*short < -step; short += step {
		bits--
	}
	return bits, 2*max(short, -short) < 1<<shift
}

// convert returns a plain value as a type stores it, or false if that takes more than a short cut.
func (p *Parser) convert(v plain, kind schema.Kind) (int64, bool) {
	switch {
	case v.form == notPlain, v.kind == schema.Float64 && p.DecimalMark == ',':
		return 0, false
	case v.kind == kind:
		return v.stored, true
	case v.kind != schema.Int64:
		return 0, false
	case kind == schema.Float64:
		return cell.OfFloat64(float64(v.stored)).Int, max(v.stored, -v.stored) <= maxFloatInteger
	default:
		return v.stored, kind >= schema.Int8 && kind < schema.Int64 && cell.Fits(v.stored, kind)
	}
}

// ReadPlain does the work of Survey.Observe and Parse in one scan, and returns the cell's integer. It leaves out the
// first if the survey is nil, and the second if the type is. If it returns false it has done neither, as for any value
// that is unusual or may teach the survey something.
func (p *Parser) ReadPlain(s []byte, t *schema.Type, survey *Survey) (int64, bool) {
	return p.readPlain(scanPlain(s), fromText, t, survey)
}

// ReadPlainJSON is ReadPlain for ObserveJSON and ParseJSON, and a value that is known to be valid.
func (p *Parser) ReadPlainJSON(raw []byte, t *schema.Type, survey *Survey) (int64, bool) {
	if raw[0] == '"' && len(p.Nulls) > 0 && p.Nulls.Has(Unquote(raw)) {
		return 0, false
	}
	return p.readPlain(scanPlainJSON(raw), fromJSON, t, survey)
}

// scanPlainJSON takes a string only if it is a time.
func scanPlainJSON(raw []byte) plain {
	if raw[0] != '"' {
		return scanPlain(raw)
	}
	if v := scanPlain(raw[1 : len(raw)-1]); v.isTime() {
		return v
	}
	return plain{}
}

func (p *Parser) readPlain(v plain, from origin, t *schema.Type, survey *Survey) (stored int64, ok bool) {
	if t != nil {
		if stored, ok = p.convert(v, t.Kind); !ok {
			return 0, false
		}
	}
	return stored, v.form != notPlain && (survey == nil || survey.IsDone() || survey.countKnown(v.form, from))
}
