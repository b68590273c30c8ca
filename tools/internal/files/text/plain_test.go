package text_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

func readPlain(s string, kind schema.Kind) (int64, bool) {
	return new(text.Parser).ReadPlain([]byte(s), &schema.Type{Kind: kind}, nil)
}

// checkPlainNumber requires that the short cuts read a number as strconv does, and take none that its type would change.
func checkPlainNumber(t *testing.T, s string) (taken bool) {
	for kind, bits := range map[schema.Kind]int{schema.Int8: 8, schema.Int32: 32, schema.Int64: 64} {
		if got, ok := readPlain(s, kind); ok {
			_, err := strconv.ParseInt(s, 10, bits)
			require.NoError(t, err)
			require.Equal(t, s, strconv.FormatInt(got, 10))
		}
	}
	got, taken := readPlain(s, schema.Float64)
	if taken {
		want, err := strconv.ParseFloat(s, 64)
		require.NoError(t, err)
		require.Equal(t, cell.OfFloat64(want).Int, got, s)
		_, fraction, _ := strings.Cut(s, ".")
		require.Equal(t, s, strconv.FormatFloat(want, 'f', len(fraction), 64))
	}
	return taken
}

func randomNumber(r *rand.Rand) string {
	value := math.Ldexp(r.Float64()-0.5, r.IntN(80)-12)
	if r.IntN(4) == 0 { // the distance between floats changes at a power of two
		value = math.Float64frombits(math.Float64bits(math.Ldexp(1, r.IntN(70)-6)) + r.Uint64N(16) - 8)
	}
	digits := []byte(strconv.FormatFloat(value, 'f', -1, 64))
	if r.IntN(2) == 0 {
		digits = strconv.AppendFloat(nil, value, 'f', r.IntN(20), 64)
	}
	if r.IntN(2) == 0 {
		digits[len(digits)-1] = '0' + byte(r.IntN(10))
	}
	return string(digits)
}

func TestPlainNumbersAgreeWithStrconv(t *testing.T) {
	const tries = 30_000
	r := rand.New(rand.NewPCG(1, 2))
	taken := 0
	for range tries {
		if checkPlainNumber(t, randomNumber(r)) {
			taken++
		}
	}
	require.Greater(t, taken, tries/4)
}

func FuzzPlainNumber(f *testing.F) {
	for _, seed := range []string{
		"0", "-0", "-0.0", "01", "1.", "128", "-129", "1234567:", "12345678/", "9007199254740993", "9223372036854775808",
		"18446744073709551617", "0.30000000000000004", "4503599627370497.5", "0.0000000000000000001",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) { checkPlainNumber(t, s) })
}

// A survey only counts a number that looks like an earlier one, which must hide nothing.
func TestInferredTypeIsTheSameInAnyOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		first := randomNumber(r)
		second := []byte(first)
		if at := r.IntN(len(second)); second[at] >= '0' {
			second[at] = '0' + byte(r.IntN(10))
		}
		third := []string{"1", "-1", "0.5", "1,5", "18446744073709551615"}[r.IntN(5)]
		forward, _ := infer(first+"|"+string(second)+"|"+third, unaided, text.Habits{})
		backward, _ := infer(third+"|"+string(second)+"|"+first, unaided, text.Habits{})
		require.Equal(t, forward.Type, backward.Type, "%s %s %s", first, second, third)
	}
}

func FuzzPlainTime(f *testing.F) {
	for _, seed := range []string{
		"2024-02-29", "2023-02-29", "0000-01-01", "1969-12-31 23:59:59", "2024-01-02T24:00:00", "2024-01-02T03:60:00",
		"2024-01-02T03:04:60Z", "2024-01-02T03:04:05Z", "2024-01-02T03:04:05.25+01:00", "2024-01-02T03:04:05.1234567Z",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for layout, kind := range map[string]schema.Kind{
			time.DateOnly: schema.Date, time.DateTime: schema.TimestampNTZ, "2006-01-02T15:04:05": schema.TimestampNTZ, time.RFC3339: schema.Timestamp,
		} {
			got, taken := readPlain(s, kind)
			want, err := time.Parse(layout, s)
			if err != nil {
				require.False(t, taken && strings.Contains(err.Error(), "out of range"), err)
			} else if taken {
				require.True(t, want.Equal(cell.Time(got, kind)), s)
			}
		}
	})
}
