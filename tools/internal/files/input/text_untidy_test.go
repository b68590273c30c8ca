package input_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/tools/internal/files/input"
)

// untidy writes text whose reading hangs on rare values, with options of every kind. Each column has a usual family of
// values, and may change to another.
type untidy struct {
	*rand.Rand
	options input.Options
	rarity  int // one in so many rows or values is odd
	csv     [][]string
	json    [][]string
}

// In these families, the earlier values are the commoner.
var (
	csvFamilies = [][]string{
		{"1", "23", "-456", "", "9007199254740993", "18446744073709551615", "007"},
		{"1.5", "-0.25", "3", "1e3", "NaN", "0.1234567890123456789"},
		{"1.234", "12.500", "1", "1.234.567", "2.5"},
		{`"1,234"`, "7", `"1,5"`, `"1,234.5"`},
		{"true", "FALSE", "", "tRue"},
		{"2024-01-02", "1999-12-31", "2024-01-02 03:04:05", "2024-01-02T03:04:05Z"},
		{"01.02.2024", "02/02/2024", "13/02/2024", "02/13/2024"},
		{"x", `"y,z"`, "\"a\nb\"", `""`, " padded ", `"q""q"`, `a"b`, "NA"},
		{"", "", `""`, " ", "late"},
		{`""`, `"w"`, ""},
		{"NA", "5", `\N`, `"NA"`},
		{"p", `"a\\b"`, `c\td`, `"e\f"`},
	}
	jsonFamilies = [][]string{
		{"1", "-23", "null", "1.5", "9007199254740993", "1e400"},
		{"0.5", "2", `"NaN"`, "0.1234567890123456789", "-0"},
		{"true", "false", "null", `"true"`},
		{`"2024-01-02"`, `"2024-01-02T03:04:05"`, `"2024-01-02T03:04:05Z"`, `"01/02/2024"`},
		{`"x"`, `"\u00e9\n"`, `""`, `"NA"`, `"12"`},
		{"[1,2]", "[]", "[null,1.5]", `["x"]`, "[[1]]"},
		{`{"p":1}`, "{\n\"p\":2,\"q\":\"x\"}", "{}", `{"r":[{"s":1}]}`, `{"p":"x"}`, `{"p":1,"p":2}`},
		{"", "", "", "null", "7"}, // with no value, the member is left out
	}
	oddCSVLines = []string{"", "", ",,,", `"","",""`, "1,2", "id,a,b,c", `1,"`, `1,"x"y, and more than a small chunk holds`, "1,\xff,,", "1,,,,x", "1,,,,,", "Total,1,1,1", `\.`}
	oddJSONRows = []string{"{}", "{}", `{"A":1}`, `{"k":2}`, `{"new":true}`, `{"":1}`, `{"id":1,"id":2}`, `{"a":tru}`, `{"a":"`, "7", "[", "]", "{\"a\":\"\xff\"}"}
)

func newUntidy(t *testing.T, seed uint64) (u *untidy, paths []string) {
	u = &untidy{Rand: rand.New(rand.NewPCG(seed, 4))}
	u.rarity = oneOf(u.Rand, 30, 100, 1000)
	for range 3 {
		u.csv = append(u.csv, oneOf(u.Rand, csvFamilies...))
		u.json = append(u.json, oneOf(u.Rand, jsonFamilies...))
	}
	u.pickOptions(t)
	jsonShare := oneOf(u.Rand, 0, 0, 1, 2)
	for file := range oneOf(u.Rand, 1, 1, 2, 4) {
		path := fmt.Sprintf("in/%s%d.", oneOf(u.Rand, "", "", "", "", "k=1/", "k=2.50/", "c=3/"), file)
		rows := oneOf(u.Rand, 0, 3, 40, 40, 100)
		if u.IntN(2) < jsonShare {
			paths = append(paths, put(t, path+"json", u.jsonFile(rows)))
		} else {
			paths = append(paths, put(t, path+"csv", u.csvFile(rows)))
		}
	}
	return u, paths
}

func (u *untidy) pickOptions(t *testing.T) {
	sometimes := func() bool { return u.IntN(8) == 0 }
	someType := func() string {
		return oneOf(u.Rand, "string", "string", "int64", "float64", "float32", "date", "binary")
	}
	if sometimes() {
		u.options = typed(t, "a="+someType())
	}
	o := &u.options
	o.Key = []string{"id"}
	if u.IntN(4) == 0 {
		o.Table = tabletest.Columns(t, "id", oneOf(u.Rand, "int64", "int32", "int8"), "a", someType())
		o.Append = u.IntN(2) == 0
	}
	if sometimes() {
		o.Quoting = oneOf(u.Rand, "double", "backslash", "copy", "none")
	}
	if u.IntN(4) == 0 {
		o.Nulls = []string{"NA", `\N`}
	}
	if sometimes() {
		o.SkipLines = []string{fmt.Sprint(1 + u.IntN(40))}
	}
	if sometimes() {
		o.RowNumber = "n"
	}
	if sometimes() {
		o.Names = []string{"id", "a", oneOf(u.Rand, "b", ""), "c"}
	}
	if sometimes() {
		o.DateOrder = "dmy"
	}
}

// values picks a row's values, which are never rarer in their families than a limit.
func (u *untidy) values(families, all [][]string, limit int) (values []string) {
	for _, family := range families {
		if u.IntN(u.rarity*3) == 0 {
			family = oneOf(u.Rand, all...)
		}
		if u.IntN(u.rarity/10) > 0 {
			family = family[:min(limit, len(family))]
		}
		values = append(values, oneOf(u.Rand, family...))
	}
	return values
}

func (u *untidy) csvFile(rows int) string {
	var lines []string
	if u.options.Names == nil {
		lines = append(lines, oneOf(u.Rand, "id,a,b,c", "id,a,b,c", "id,a,,c", `"id","a","","c"`, `"id","a","b","c"`, "id, a, b, c", "Title\n\nid,a,B,c,"))
	}
	limit := 1 + u.IntN(3)
	for row := range rows {
		if u.IntN(u.rarity*2) == 0 {
			lines = append(lines, oneOf(u.Rand, oddCSVLines...))
		}
		lines = append(lines, fmt.Sprint(row*2, ",", strings.Join(u.values(u.csv, csvFamilies, limit), ",")))
	}
	if u.IntN(20) == 0 {
		lines = append(lines, oneOf(u.Rand, oddCSVLines...))
	}
	lineEnd := oneOf(u.Rand, "\n", "\n", "\r\n", "\r")
	content := strings.Join(lines, lineEnd) + oneOf(u.Rand, "", lineEnd)
	return strings.ReplaceAll(content, ",", oneOf(u.Rand, ",", ",", ",", ";", "\t"))
}

func (u *untidy) jsonFile(rows int) string {
	var objects []string
	limit := 1 + u.IntN(3)
	for row := range rows {
		if u.IntN(u.rarity*2) == 0 {
			objects = append(objects, oneOf(u.Rand, oddJSONRows...))
		}
		members := []string{fmt.Sprint(`"id":`, row*2)}
		for i, value := range u.values(u.json, jsonFamilies, limit) {
			if value != "" {
				members = append(members, fmt.Sprintf(`"%c":%s`, 'a'+i, value))
			}
		}
		objects = append(objects, "{"+strings.Join(members, ",")+"}")
	}
	if u.IntN(3) > 0 {
		return strings.Join(objects, oneOf(u.Rand, "\n", "\r\n", " "))
	}
	return "[" + strings.Join(objects, oneOf(u.Rand, ",", ",\n", "\n, ")) + oneOf(u.Rand, "]", "]", "\n]\n", "]\n[{}]", "")
}
