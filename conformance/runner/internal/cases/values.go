package cases

import (
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

var keyTypes = []string{"bool", "int8", "int16", "int32", "int64", "uint64", "date", "timestamp", "timestamp_ntz", "string", "binary"}

var (
	ints   = []any{-2147483648., -719162., -1., 0., 1., 2932896., 2147483647.}
	longs  = []any{"-9223372036854775808", "-62135596800000000", "-4294967296", "-1", "0", "1", "9007199254740993", "9223372036854775807"}
	scalar = map[string][]any{
		"bool":   {false, true},
		"int8":   {-128., -1., 0., 1., 127.},
		"int16":  {-32768., -1., 0., 256., 32767.},
		"int32":  ints,
		"date":   ints,
		"uint64": {"0", "1", "4294967296", "9223372036854775807", "9223372036854775808", "18446744073709551615"},
		"int64":  longs, "timestamp": longs, "timestamp_ntz": longs,
		"string": {"", "\x00", "\x00\x01", "a", "a\x00", "ab", "\"\\\n", "\u00e9", "\uff37", "\ufffd", "\U0001f4a7", "\U0010ffff"},
		"binary": {"", "00", "0000", "0001", "00ff", "7f", "80", "ff", "ffff"},
		// Both zeros, the least and the greatest, both infinities, and NaN.
		"float32": {"00000000", "80000000", "00000001", "7f7fffff", "7f800000", "ff800000", "7fc00000"},
		"float64": {
			"0000000000000000", "8000000000000000", "0000000000000001", "7fefffffffffffff", "7ff0000000000000", "fff0000000000000",
			"7ff8000000000000",
		},
	}
)

// generator makes up values.
type generator struct{ *rand.Rand }

func seeded(name string) generator {
	return generator{rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(name))), 0))}
}

func pick[T any](g generator, choices []T) T { return choices[g.IntN(len(choices))] }

func shuffled[T any](g generator, items []T) []T {
	items = slices.Clone(items)
	g.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

// rows returns at most n rows with distinct keys, in no order. The first have each column's edge cases.
func (g generator) rows(s model.Schema, n int) (rows []model.Row) {
	seen := map[string]bool{}
	for i := range n {
		row := g.values(s.Columns)
		for at, c := range s.Columns {
			if edges := edgesOf(c); i < len(edges) {
				row[at] = edges[i]
			}
		}
		if key := s.Encode(s.KeyOf(row)); !seen[key] {
			seen[key] = true
			rows = append(rows, row)
		}
	}
	return shuffled(g, rows)
}

func edgesOf(c model.Column) []any {
	if c.Type != "decimal" {
		return scalar[c.Type]
	}
	nines := strings.Repeat("9", c.Precision)
	return []any{scaled("0", c.Scale), "-" + scaled("1", c.Scale), scaled(nines, c.Scale), "-" + scaled(nines, c.Scale)}
}

func scaled(digits string, scale int) string {
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return strings.TrimSuffix(digits[:len(digits)-scale]+"."+digits[len(digits)-scale:], ".")
}

func (g generator) values(columns []model.Column) model.Row {
	row := make(model.Row, len(columns))
	for i, c := range columns {
		row[i] = g.value(c)
	}
	return row
}

func (g generator) value(c model.Column) any {
	if c.Nullable && g.IntN(6) == 0 {
		return nil
	}
	if edges := edgesOf(c); c.Type == "bool" || edges != nil && g.IntN(4) == 0 {
		return pick(g, edges)
	}
	switch c.Type {
	case "int8":
		return float64(int8(g.Uint32()))
	case "int16":
		return float64(int16(g.Uint32()))
	case "int32", "date":
		return float64(int32(g.Uint32()) >> g.IntN(24))
	case "uint64":
		return strconv.FormatUint(g.Uint64()>>g.IntN(8), 10)
	case "string":
		return g.text([]rune("abc \x00\u00e9\u6c34\uff37\U0001f4a7"), g.IntN(10))
	case "binary":
		return hex.EncodeToString([]byte(g.text([]rune("\x00\x01a\u00ff\uffff"), g.IntN(8))))
	case "float32":
		return fmt.Sprintf("%08x", math.Float32bits(g.Float32()-0.5))
	case "float64":
		return fmt.Sprintf("%016x", math.Float64bits(g.Float64()-0.5))
	case "decimal":
		digits := g.text([]rune("123456789"), 1) + g.text([]rune("0123456789"), g.IntN(c.Precision))
		return pick(g, []string{"", "-"}) + scaled(digits, c.Scale)
	case "struct":
		return g.values(c.Fields)
	case "list":
		return g.values(slices.Repeat(c.Fields, g.IntN(4)))
	case "map":
		return g.entries(c)
	default:
		return strconv.FormatInt(int64(g.Uint64())>>g.IntN(48), 10)
	}
}

func (g generator) text(alphabet []rune, length int) string {
	runes := make([]rune, length)
	for i := range runes {
		runes[i] = pick(g, alphabet)
	}
	return string(runes)
}

func (g generator) entries(c model.Column) []any {
	entries := []any{}
	seen := map[string]bool{}
	for range g.IntN(4) {
		if entry := g.values(c.Fields); !seen[model.JSON(entry[0])] {
			seen[model.JSON(entry[0])] = true
			entries = append(entries, entry)
		}
	}
	return entries
}
