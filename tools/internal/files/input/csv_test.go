package input_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/input"
)

const (
	tripsCSV = "id,name,day,km,paid\n1,Zoë,2024-01-02,1234.5,true\n2,,2024-03-15,-0.25,false\n"
	trips    = `id:int64 name:string day:date km:float64 paid:bool
1 "Zoë" 2024-01-02 1234.5 true
2 <nil> 2024-03-15 -0.25 false`
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	inTempDir(t)
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(tripsCSV) }
	encoded := func(e encoding.Encoding, s string) string {
		s, err := e.NewEncoder().String(s)
		require.NoError(t, err)
		return s
	}
	for name, c := range map[string]struct {
		content string
		opts    input.Options
		note    string
	}{
		"clean":              {content: tripsCSV},
		"no last line end":   {content: strings.TrimSpace(tripsCSV)},
		"byte-order mark":    {content: "\ufeff" + tripsCSV},
		"CRLF":               {content: with("\n", "\r\n")},
		"CR":                 {content: with("\n", "\r")},
		"Excel's Unicode":    {content: encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), with(",", "\t", "\n", "\r\n"))},
		"Windows code page":  {content: encoded(charmap.Windows1252, tripsCSV), opts: input.Options{Encoding: "cp1252"}},
		"gzip members":       {content: gzipped(t, tripsCSV[:30]) + gzipped(t, tripsCSV[30:])},
		"pipes":              {content: with(",", "|")},
		"another delimiter":  {content: with(",", "^"), opts: input.Options{Delimiter: "^"}},
		"sep line":           {content: "sep=^\r\n" + with(",", "^")},
		"German":             {content: with(",", ";", "1234.5", "1.234,5", ".", ",", "2024-01-02", "02.01.2024", "2024-03-15", "15.03.2024"), note: "decimal mark"},
		"American":           {content: with("1234.5", `"1,234.50"`, "2024-01-02", "1/2/2024", "2024-03-15", "3/15/2024", "true", "TRUE"), note: "decimal mark"},
		"title":              {content: "Trips; all of them\nBy us, today\n\n" + tripsCSV, note: "header is taken to be line 4"},
		"title with commas":  {content: "Trips,,,,\n,,,,\n" + tripsCSV, note: "header is taken to be line 3"},
		"comment":            {content: "# a, b, c, d\n" + tripsCSV, note: "header is taken to be line 2"},
		"header line given":  {content: "a,b,c,d,e\n" + tripsCSV, opts: input.Options{HeaderLine: 2}},
		"no header":          {content: with("id,name,day,km,paid\n", ""), opts: input.Options{Names: []string{"id", "name", "day", "km", "paid"}}},
		"blank rows":         {content: "\n" + with("\n", "\n\n,,,,\n  \n")},
		"trailing separator": {content: with("\n", ",\n")},
		"only in rows":       {content: with("e\n", "e,,\n")},
		"empty first column": {content: "," + with("\n", "\n,")},
		"spaces":             {content: with(",", " , "), note: "spaces round values"},
		"all quoted":         {content: `"` + strings.TrimSuffix(with(",", `","`, "\n", "\"\n\""), `"`) + `"","","","",""`, note: `has "", first at trips line 3; it is null`},
	} {
		t.Run(name, func(t *testing.T) {
			got := mustLoad(t, c.opts, put(t, "trips", c.content))
			assert.Equal(t, trips, got.String())
			assert.Equal(t, c.note == "", got.notes == "", got.notes)
			assert.Contains(t, got.notes, c.note)
		})
	}
}

func TestCSVKeepsText(t *testing.T) {
	inTempDir(t)
	for _, c := range []struct {
		content, want string
		opts          input.Options
	}{
		{content: "a,b\n\"\",\" x\r\ny \"\n,5\" pipe\n\"\"\"\",NA", want: `a:string b:string` + "\n" + `"" " x\r\ny "` + "\n" + `<nil> "5\" pipe"` + "\n" + `"\"" "NA"`},
		{content: "a,b\n x ,\"\"\n", opts: typed(t, "A=string", "b=binary"), want: "a:string b:binary\n\" x \" []"},
		{content: "ids\n1\n2;3\n4\n", want: "ids:string\n\"1\"\n\"2;3\"\n\"4\""},
		{content: "k,tags\n1,a;b;c\n2,d;e;f\n", want: "k:int64 tags:string\n1 \"a;b;c\"\n2 \"d;e;f\""},
		{content: ",v\n0,a\n1,b\n", want: "v:string column_1:int64\n\"a\" 0\n\"b\" 1"},
		{content: `a,b` + "\n" + `"x \"y\" \\ \z",""`, opts: input.Options{Quoting: "backslash"}, want: "a:string b:string\n" + `"x \"y\" \\ \\z" ""`},
		{content: "a\tb\n\"Al\" Y\t1\n", opts: input.Options{Quoting: "none"}, want: "a:string b:int64\n" + `"\"Al\" Y" 1`},
		{content: "k,v\n 1 ,  x \n2, \n ,y\n", want: "k:int64 v:string\n1 \"  x \"\n2 \" \"\n<nil> \"y\""},
		{content: "land,2023,2024\nFiji,1,2\n", want: "land:string 2023:int64 2024:int64\n\"Fiji\" 1 2"},
		{content: "id,10\n1,2\n", want: "id:int64 10:int64\n1 2"},
		{content: "1,2\n3,4\n", opts: input.Options{HeaderLine: 1}, want: "1:int64 2:int64\n3 4"},
		{content: "tags\na;b\nc;d\n", opts: input.Options{HeaderLine: 1}, want: "tags:string\n\"a;b\"\n\"c;d\""},
		{content: "Our staff\na,b,c\nx,y,z\n", want: "a:string b:string c:string\n\"x\" \"y\" \"z\""},
		{content: "k,n\n1,2\nTotal,2\n", opts: typed(t, "k=string"), want: "k:string n:int64\n\"1\" 2\n\"Total\" 2"},
		{content: "\"a\", \"b\"\n\"x\", 02\n", want: "a:string b:string\n\"x\" \"02\""},
		{content: "a,b\n", want: "a:string b:string"},
		{content: "m,l\n" + `"[{""key"":1,""value"":""AP8=""}]",[]`, opts: typed(t, "m=map<int8,binary>", "l=list<date>"), want: "m:map<int8,binary> l:list<date>\n[{1 [0 255]}] []"},
	} {
		assert.Equal(t, c.want, mustLoad(t, c.opts, put(t, "t.csv", c.content)).String())
	}
}

func TestCSVNotes(t *testing.T) {
	inTempDir(t)
	for content, want := range map[string]string{
		"name,n\na,1\nTotal:,1\n": "t.csv line 3 looks like a total",
		"k,v\n1, x\n":             "first at t.csv line 2; they are kept",
		"n\n1\n2\n14A\n":          `column "n" is text, because "14A" (t.csv line 4) is not a number`,
	} {
		assert.Contains(t, mustLoad(t, input.Options{}, put(t, "t.csv", content)).notes, want)
	}
}

func TestCSVRefused(t *testing.T) {
	inTempDir(t)
	whole := gzipped(t, tripsCSV)
	for content, want := range map[string]string{
		"":                                "t.csv is empty",
		"a,b\n1,\"x\ny":                   "t.csv line 2, field 2: a quote is never closed",
		"a,b,c\n\"1\n\",2,3\n4,5":         `t.csv line 4: the row that starts with "4" has 2 fields, but the header on line 1 has 3: the file is cut off`,
		"a,b\n1,2\n3\n4,5\n":              "t.csv line 3: the row that starts with \"3\" has 1 fields",
		"a,b\n1,2\n3,4,5\n":               "quote a value that has a \",\" in it",
		"a,b\n1,\"x \\\"y\\\"\"\n":        "--quoting backslash",
		"1,2\n3,4\n":                      `t.csv line 1 has "1" where a column's name should be: pass --names`,
		"a,2024-01-02\nb,2024-01-03\n":    `t.csv line 1 has "2024-01-02" where a column's name`,
		"id,n,,,\n1,a,x,y,z\n2,b,x,y,z\n": `t.csv line 2 has "1" where a column's name`,
		"price\n1,5\n2,5\n3,25\n":         `t.csv line 2 has "1" where a column's name`,
		"tags\na;b;c\nd;e;f\n":            "pass --header-line 2 or --header-line 1",
		"full name\nDoe, J\nRoe, R\n":     "pass --header-line 2 or --header-line 1",
		"a,b\n1,2\na,b\n3,4\n":            "t.csv line 3 repeats the header",
		"k,n\n1,2\nTotal,2\n":             `t.csv line 3 looks like a total, which would turn column "k" into text`,
		"a,b,a\n":                         `t.csv line 1: columns 1 and 3 are both named "a"`,
		"a,b\n1,x\n2,caf\xe9\n":           "t.csv line 3 is not UTF-8",
		"\ufeffa,b\n2,caf\xe9\n":          "t.csv line 2 is not UTF-8",
		"a\x00,\x00b\x00":                 "--encoding utf-16le",
		"d\n01/02/2024\n":                 `column "d": "01/02/2024" (t.csv line 2) may have its day or its month first`,
		"PK\x03\x04":                      "save it as CSV",
		whole[:len(whole)-4]:              "t.csv is cut off or is not valid gzip",
		whole[:5]:                         "t.csv is cut off or is not valid gzip",
		strings.Repeat("a,", 20_000):      "more columns than the limit",
		numbered("c%d,", 4097) + "end\n":  "more columns than the limit",
	} {
		requireRefused(t, want, input.Options{}, put(t, "t.csv", content))
	}
	put(t, "t.csv", tripsCSV)
	requireRefused(t, `t.csv line 2, column "km": "1234.5" is not a value of type int8; correct it`, typed(t, "km=int8"), "t.csv")
	requireRefused(t, `--type: no column "miles"`, typed(t, "miles=int8"), "t.csv")
}

func numbered(format string, count int) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, format, i)
	}
	return out.String()
}

// Values of every length put each kind of byte at the edge of a read.
func TestCSVAgreesWithAWriter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`"`, ",", "\n", " ", "é", "x", `\`, ";"}
	var content strings.Builder
	var want [][]any
	w := csv.NewWriter(&content)
	require.NoError(t, w.Write([]string{"x", "y"}))
	for i := range 30_000 {
		record := []string{"a", "b"}
		for range random.IntN(12) {
			record[random.IntN(2)] += pieces[random.IntN(len(pieces))]
		}
		if i == 20_000 {
			record[1] = strings.Repeat("long\"\n", 50_000)
		}
		require.NoError(t, w.Write(record))
		want = append(want, []any{record[0], record[1]})
	}
	w.Flush()
	got := mustLoad(t, input.Options{}, put(t, filepath.Join(t.TempDir(), "t.csv"), content.String()))
	require.Equal(t, want, got.rows)
}

func TestEndlessRowIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("reads 100 MiB")
	}
	inTempDir(t)
	filler := strings.Repeat(gzipped(t, strings.Repeat("x", 1<<20)), 2*schema.MaxRowBytes>>20)
	requireRefused(t, "line 3: the row is longer than the limit of 64 MiB", input.Options{}, put(t, "t.csv.gz", gzipped(t, "a\n1\n\"")+filler))
	requireRefused(t, "line 2: the row is longer than the limit of 64 MiB", input.Options{}, put(t, "t.jsonl.gz", gzipped(t, "{}\n{\"a\":\"")+filler))
}

func FuzzCSV(f *testing.F) {
	f.Add(tripsCSV, "a \"b\"", uint8(9))
	f.Add("sep=;\r\nTitle\r\n\"a\";;b\r\n1,5; \"x\"\"\" ;1.2.2024", "\r\n", uint8(0))
	f.Add("id,s\n1,\"a\n\\\"\"\n2,\"\n\"\n3,b\"\n", "", uint8(4))
	f.Add("id\n\"1\" is followed by more than a chunk can hold\n", "", uint8(0))
	path := filepath.Join(f.TempDir(), "t.csv")
	f.Fuzz(func(t *testing.T, content, value string, chunkBytes uint8) {
		put(t, path, content)
		for _, quoting := range []string{"", "backslash", "none"} {
			readFuzzed(t, input.Options{Quoting: quoting}, path, chunkBytes)
		}
		if utf8.ValidString(value) {
			quoted := `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
			opts := typed(t, "a=string", "b=string")
			opts.Quoting, opts.HeaderLine = "double", 1
			got := mustLoad(t, opts, put(t, path, "a,b\n"+quoted+","+quoted))
			require.Equal(t, [][]any{{value, value}}, got.rows)
		}
	})
}
