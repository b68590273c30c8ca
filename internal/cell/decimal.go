package cell

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/digits"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

const (
	narrowPrecision = 18 // the most digits that always fit Int
	// WideDecimalBytes is the length of a wider decimal: a little-endian two's-complement integer.
	WideDecimalBytes = 16
)

var powersOfTen = func() (powers [schema.MaxPrecision + 1]*big.Int) {
	for i := range powers {
		powers[i] = new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(i)), nil)
	}
	return powers
}()

// ofDecimal returns the cell of the decimal whose unscaled value is the 128-bit integer high:low.
// The caller has checked that it fits the precision. A wide cell owns its bytes.
func ofDecimal(high int64, low uint64, t *schema.Type) Cell {
	if t.Precision <= narrowPrecision {
		return Cell{Int: int64(low)}
	}
	wide := binary.LittleEndian.AppendUint64(make([]byte, 0, WideDecimalBytes), low)
	return Cell{Bytes: binary.LittleEndian.AppendUint64(wide, uint64(high))}
}

// ParseDecimal reads text such as -12.50 or 1.5e3. It refuses a value that it would have to round.
func ParseDecimal(text string, t *schema.Type) (Cell, error) {
	negative, digits, exponent, ok := splitDecimal(text)
	if !ok {
		return Cell{}, errs.Invalid("%q is not a decimal number", text)
	}
	zeros := exponent + t.Scale
	switch {
	case digits == "":
		return ofDecimal(0, 0, t), nil
	case zeros < 0:
		return Cell{}, errs.Invalid("%s has more digits after the point than %s holds", text, t)
	case len(digits)+zeros > t.Precision:
		return Cell{}, errs.Invalid("%s is too large for %s", text, t)
	}
	unscaled, _ := new(big.Int).SetString(digits, 10) // splitDecimal has checked the digits
	var magnitude [WideDecimalBytes]byte
	unscaled.Mul(unscaled, powersOfTen[zeros]).FillBytes(magnitude[:])
	high := int64(binary.BigEndian.Uint64(magnitude[:8]))
	low := binary.BigEndian.Uint64(magnitude[8:])
	if negative {
		high = ^high
		low = -low
		if low == 0 {
			high++
		}
	}
	return ofDecimal(high, low, t), nil
}

// splitDecimal returns text as digits, with no zero at either end, times a power of ten.
func splitDecimal(text string) (negative bool, digits string, exponent int, ok bool) {
	mantissa, power, scientific := strings.Cut(strings.ToLower(text), "e")
	if scientific {
		parsed, err := strconv.ParseInt(power, 10, 16)
		if err != nil {
			return false, "", 0, false
		}
		exponent = int(parsed)
	}
	if mantissa, negative = strings.CutPrefix(mantissa, "-"); !negative {
		mantissa = strings.TrimPrefix(mantissa, "+")
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	all := whole + fraction
	digits = strings.TrimRight(all, "0")
	exponent += len(all) - len(digits) - len(fraction)
	return negative, strings.TrimLeft(digits, "0"), exponent, all != "" && strings.Trim(all, "0123456789") == ""
}

// FormatDecimal spells a decimal with all the digits of its scale.
func FormatDecimal(c *Cell, t *schema.Type) string { return string(AppendDecimal(nil, c, t)) }

// AppendDecimal is FormatDecimal at the end of dst.
func AppendDecimal(dst []byte, c *Cell, t *schema.Type) []byte {
	if t.Precision <= narrowPrecision {
		return digits.AppendDecimal(dst, c.Int>>63, uint64(c.Int), t.Scale)
	}
	high, low := halves(c.Bytes)
	return digits.AppendDecimal(dst, high, low, t.Scale)
}

// wideLimits has the greatest and the least value of each precision, as wide decimals.
var wideLimits = func() (limits [schema.MaxPrecision + 1]struct{ greatest, least []byte }) {
	for precision := narrowPrecision + 1; precision < len(limits); precision++ {
		t := schema.DecimalOf(precision, 0)
		nines := strings.Repeat("9", precision)
		greatest, _ := ParseDecimal(nines, &t) // they fit
		least, _ := ParseDecimal("-"+nines, &t)
		limits[precision].greatest = greatest.Bytes
		limits[precision].least = least.Bytes
	}
	return limits
}()

func validDecimal(t *schema.Type, c *Cell) bool {
	if t.Precision <= narrowPrecision {
		limit := powersOfTen[t.Precision].Int64()
		return -limit < c.Int && c.Int < limit
	}
	limits := &wideLimits[t.Precision]
	return len(c.Bytes) == WideDecimalBytes && compareWide(limits.least, c.Bytes) <= 0 && compareWide(c.Bytes, limits.greatest) <= 0
}

func halves(wide []byte) (high int64, low uint64) {
	return int64(binary.LittleEndian.Uint64(wide[8:])), binary.LittleEndian.Uint64(wide)
}

func compareWide(a, b []byte) int {
	aHigh, aLow := halves(a)
	bHigh, bLow := halves(b)
	return cmp.Or(cmp.Compare(aHigh, bHigh), cmp.Compare(aLow, bLow))
}
