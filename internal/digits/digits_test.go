package digits_test

import (
	"flag"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/digits"
)

var everyFloat32 = flag.Bool("every-float32", false, "compare every float32 from 1e-7 to 1e8 with strconv, which takes a minute")

// same is require.Equal, quick enough for millions of calls. got was appended to "x".
func same(t *testing.T, want string, got []byte) {
	if got[0] != 'x' || string(got[1:]) != want {
		require.Equal(t, "x"+want, string(got))
	}
}

func TestIntegers(t *testing.T) {
	check := func(v uint64) {
		same(t, strconv.FormatUint(v, 10), digits.AppendUint([]byte("x"), v))
		same(t, strconv.FormatInt(int64(v), 10), digits.AppendInt([]byte("x"), int64(v)))
	}
	check(1 << 63)
	for power := uint64(1); power != 0; power *= 10 {
		check(power - 1)
		check(power)
		check(-power)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range uint64(100_000) {
		check(i)
		check(random.Uint64() >> random.IntN(64))
	}
}

func modelFloat(v float64, bitSize int) string {
	switch {
	case math.IsNaN(v):
		return "NaN"
	case math.IsInf(v, 1):
		return "Infinity"
	case math.IsInf(v, -1):
		return "-Infinity"
	}
	text := string(jsontext.AppendFloat(nil, v, bitSize))
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text
}

func checkFloat32(t *testing.T, v float32) {
	same(t, modelFloat(float64(v), 32), digits.AppendFloat32([]byte("x"), v))
}

// checkAround checks a float and its neighbours, in both widths.
func checkAround(t *testing.T, v float64) {
	for _, toward := range []float64{math.Inf(-1), v, math.Inf(1)} {
		near := math.Nextafter(v, toward)
		same(t, modelFloat(near, 64), digits.AppendFloat64([]byte("x"), near))
		checkFloat32(t, math.Nextafter32(float32(v), float32(toward)))
	}
}

func TestFloats(t *testing.T) {
	for _, v := range []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1)} {
		checkAround(t, v)
	}
	for power := -1074; power <= 1023; power++ {
		checkAround(t, math.Ldexp(1, power))
		checkAround(t, -math.Pow10(power))
	}
	random := rand.New(rand.NewPCG(2, 2))
	for range 40_000 {
		checkAround(t, math.Float64frombits(random.Uint64()))
		checkAround(t, math.Ldexp(random.NormFloat64(), random.IntN(80)-24))
		few := float64(random.Uint64() >> (11 + random.IntN(53)))
		checkAround(t, few/math.Pow10(random.IntN(23)))   // short in decimal
		checkAround(t, math.Ldexp(few, -random.IntN(73))) // short in binary, which makes ties
	}
}

func TestEveryFloat32(t *testing.T) {
	step := uint32(1009)
	if *everyFloat32 {
		step = 1
	}
	for raw := math.Float32bits(1e-7); raw < math.Float32bits(1e8); raw += step {
		checkFloat32(t, math.Float32frombits(raw))
	}
}

func FuzzFloat(f *testing.F) {
	f.Add(0.1)
	f.Fuzz(checkAround)
}

func modelTime(v time.Time, layout string) string {
	if v.UTC().Year() > 9999 {
		layout = "+" + layout
	}
	return v.UTC().Format(layout)
}

func TestTimes(t *testing.T) {
	checkDate := func(days int64) {
		same(t, modelTime(time.Unix(days*86400, 0), time.DateOnly), digits.AppendDate([]byte("x"), days))
	}
	checkTimestamp := func(micros int64) {
		same(t, modelTime(time.UnixMicro(micros), "2006-01-02T15:04:05.999999"), digits.AppendTimestamp([]byte("x"), micros))
	}
	for days := range int64(150_000) { // the calendar repeats after 146,097
		checkDate(days - 720_000)
		checkDate(days + 2_790_000)
	}
	checkDate(math.MinInt32)
	checkDate(math.MaxInt32)
	checkTimestamp(math.MinInt64)
	checkTimestamp(math.MaxInt64)
	random := rand.New(rand.NewPCG(3, 3))
	for range 100_000 {
		unit := int64(math.Pow10(random.IntN(8)))
		checkTimestamp(int64(random.Uint64()) >> random.IntN(32) / unit * unit)
	}
}

func TestDecimals(t *testing.T) {
	assert.Equal(t, "0.00", string(digits.AppendDecimal(nil, 0, 0, 2)))
	assert.Equal(t, "-18446744073709551616", string(digits.AppendDecimal(nil, -1, 0, 0)))
	random := rand.New(rand.NewPCG(4, 4))
	for range 20_000 {
		unscaled := big.NewInt(int64(random.Uint64()))
		unscaled.Lsh(unscaled, 64)
		unscaled.Add(unscaled, new(big.Int).SetUint64(random.Uint64()))
		unscaled.Rsh(unscaled, random.UintN(128))
		high, low := new(big.Int).DivMod(unscaled, new(big.Int).Lsh(big.NewInt(1), 64), new(big.Int))
		scale := random.IntN(39)
		want := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
		same(t, want.FloatString(scale), digits.AppendDecimal([]byte("x"), high.Int64(), low.Uint64(), scale))
	}
}

func BenchmarkAgainstTheStandardLibrary(b *testing.B) {
	random := rand.New(rand.NewPCG(5, 5))
	values := make([]float64, 1<<16)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	micros := func(v float64) int64 { return 1.7e15 + int64(v*1e13) }
	for _, c := range []struct {
		name  string
		spell func([]byte, float64) []byte
	}{
		{"float32", func(dst []byte, v float64) []byte { return digits.AppendFloat32(dst, float32(v)) }},
		{"float32/strconv", func(dst []byte, v float64) []byte { return strconv.AppendFloat(dst, v, 'f', -1, 32) }},
		{"float64", digits.AppendFloat64},
		{"float64/strconv", func(dst []byte, v float64) []byte { return strconv.AppendFloat(dst, v, 'f', -1, 64) }},
		{"int", func(dst []byte, v float64) []byte { return digits.AppendInt(dst, int64(v*v*1e6)) }},
		{"int/strconv", func(dst []byte, v float64) []byte { return strconv.AppendInt(dst, int64(v*v*1e6), 10) }},
		{"timestamp", func(dst []byte, v float64) []byte { return digits.AppendTimestamp(dst, micros(v)) }},
		{"timestamp/time", func(dst []byte, v float64) []byte {
			return time.UnixMicro(micros(v)).UTC().AppendFormat(dst, time.RFC3339Nano)
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			text := make([]byte, 64)
			for i := 0; b.Loop(); i++ {
				c.spell(text[:0], values[uint16(i)])
			}
		})
	}
}
