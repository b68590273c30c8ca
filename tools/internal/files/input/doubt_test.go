package input_test

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/tools/internal/files/input"
)

// doubt is text that can be read two ways: how it is refused, and what it gives once an option settles it.
type doubt struct {
	content, refusal string
	opts             input.Options
	want             string
}

func checkDoubts(t *testing.T, doubts ...doubt) {
	inTempDir(t)
	for _, d := range doubts {
		t.Run(d.content, func(t *testing.T) {
			put(t, "t", d.content)
			if d.refusal != "" {
				requireRefused(t, d.refusal, input.Options{}, "t")
			}
			assert.Equal(t, d.want, strings.ReplaceAll(mustLoad(t, d.opts, "t").String(), "\n", " | "))
		})
	}
}

func withNulls(opts input.Options, nulls ...string) input.Options {
	opts.Nulls = nulls
	return opts
}

func TestNullMarkers(t *testing.T) {
	var none input.Options
	checkDoubts(t,
		doubt{"n\n1\nN/A\n", `"N/A" (t line 3) may stand for a null`, withNulls(none, "N/A"), "n:int64 | 1 | <nil>"},
		doubt{"k,d\na,NULL\nb,2024-01-02\n", "--null NULL", withNulls(none, "NULL"), `k:string d:date | "a" <nil> | "b" 2024-01-02`},
		doubt{"b\nTRUE\nNA\n", "--null NA", typed(t, "b=string"), `b:string | "TRUE" | "NA"`},
		doubt{"a, b\n1, null\n#N/A, 2.5\n", "--null '#N/A'", withNulls(none, "null", "#N/A"), "a:int64 b:float64 | 1 <nil> | <nil> 2.5"},
		doubt{"k,s\n1,\\N\n2,x\n", `t line 2 has \N in column "s"`, withNulls(none, `\N`), `k:int64 s:string | 1 <nil> | 2 "x"`},
		doubt{"\"n\"\n\"1\"\n\"NA\"\n", "with --type n=TYPE if it is in quotes", withNulls(typed(t, "n=int8"), "NA"), "n:int8 | 1 | <nil>"},
		doubt{`{"n":1} {"n":"N/A"}`, "--null N/A", withNulls(typed(t, "n=int8"), "N/A"), "n:int8 | 1 | <nil>"},
		doubt{"n" + strings.Repeat("\n1", 3000) + "\nNA", "line 3002", withNulls(none, "NA"), "n:int64" + strings.Repeat(" | 1", 3000) + " | <nil>"},
		doubt{"k,land\n1,NA\n2,FJ\n3,7\n", "", none, `k:int64 land:string | 1 "NA" | 2 "FJ" | 3 "7"`},
		doubt{"k,land\n1,NA\n", "", none, `k:int64 land:string | 1 "NA"`},
		doubt{"n,k\nNA,\"NA\"\n1,x\n", "", withNulls(none, "NA"), `n:int64 k:string | <nil> "NA" | 1 "x"`},
		doubt{"\"a\",\"b\"\n\"\",\"x\"\n", "", withNulls(none, ""), `a:string b:string | "" "x"`},
	)
	requireRefused(t, `"NA" is not a value of type int8; pass --null NA`, typed(t, "n=int8"), put(t, "t", "n\nNA\n"))
	requireRefused(t, "--type 'top speed=string'", input.Options{Table: tabletest.Columns(t, "top speed", "string")}, put(t, "t", "top speed\n9\nNA\n"))
}

func TestBackslashes(t *testing.T) {
	quoting := func(style string) input.Options { return input.Options{Quoting: style} }
	checkDoubts(t,
		doubt{"k,s\n1,\"a\\\\b,c\"\n", "t line 2 has a backslash within quotes", quoting("backslash"), `k:int64 s:string | 1 "a\\b,c"`},
		doubt{"k,s\n1,\"a\\\\b,c\"\n", "--quoting double", quoting("double"), `k:int64 s:string | 1 "a\\\\b,c"`},
		doubt{"s\n\"5\\\"\"\n\"\"\n", "--quoting backslash", quoting("backslash"), `s:string | "5\"" | ""`},
		doubt{"k,s\n1,\"\\\\host\\share\"\n", "", quoting(""), `k:int64 s:string | 1 "\\\\host\\share"`},
		doubt{"k,s\n1,\"a\\\\b\"\n2,\"\"\"\"\n", "", quoting(""), `k:int64 s:string | 1 "a\\\\b" | 2 "\""`},
		doubt{"k\ts\n1\ta\\nb\n", "--quoting copy", quoting("copy"), `k:int64 s:string | 1 "a\nb"`},
		doubt{"k|s\n1|a\\0b\n", "--quoting copy", quoting("copy"), `k:int64 s:string | 1 "a\x00b"`},
		doubt{"k,s\n1,\"a\\\",b\"\n", "--quoting backslash", quoting("backslash"), `k:int64 s:string | 1 "a\",b"`},
		doubt{"k\ts\n1\tC:\\new\n2\tC:\\old\n", "", quoting(""), `k:int64 s:string | 1 "C:\\new" | 2 "C:\\old"`},
	)
}

func TestCopyText(t *testing.T) {
	opts := input.Options{Quoting: "copy", Names: []string{"a", "b"}}
	checkDoubts(t,
		doubt{
			"\"x\"\t y \n\\N\t\\N\n\t\n\\\\N\t\\101\\x42\\x\\8\\\t\\\n\n\\.\n", "", opts,
			`a:string b:string | "\"x\"" " y " | <nil> <nil> | "" "" | "\\N" "ABx8\t\n"`,
		},
		doubt{"1\tNULL\r\n\t\\NULL\r\n", "", withNulls(opts, "NULL"), `a:string b:string | "1" <nil> | "" "NULL"`},
	)
	requireRefused(t, "t line 3 is not UTF-8", opts, put(t, "t", "a\\\nb\tc\nd\t\\377\n"))
	requireRefused(t, "ends with a backslash", opts, put(t, "t", "a\tb\\"))
}

func FuzzCopyText(f *testing.F) {
	f.Add("1\t\\N\n\\x4\\\n\t\\.\n", "a\\N\t\r\n", uint8(2))
	path := filepath.Join(f.TempDir(), "t")
	f.Fuzz(func(t *testing.T, content, value string, chunkBytes uint8) {
		readFuzzed(t, input.Options{Quoting: "copy"}, put(t, path, content), chunkBytes)
		if utf8.ValidString(value) {
			escaped := strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`).Replace(value)
			opts := typed(t, "a=string", "b=string")
			opts.Quoting, opts.HeaderLine, opts.Format = "copy", 1, "tsv"
			require.Equal(t, [][]any{{value, value}}, mustLoad(t, opts, put(t, path, "a\tb\n"+escaped+"\t"+escaped)).rows)
		}
	})
}

func TestLinesOfUnits(t *testing.T) {
	skip := func(lines ...string) input.Options { return input.Options{SkipLines: lines} }
	checkDoubts(t,
		doubt{"t;v\n;km/h\n1;2,5\n", `t line 2 may be a line of units, since column "v" has "km/h"`, skip("2"), "t:int64 v:float64 | 1 2.5"},
		doubt{"Log\n\nday,v,w\ndate,m,1\n2024-01-02,2,3\n", "--skip-line 4", skip("4"), "day:date v:int64 w:int64 | 2024-01-02 2 3"},
		doubt{"a,b\nm,s\nmean,max\n1,2\n3,4\n", "--skip-line 2 --skip-line 3", skip("2", "3"), "a:int64 b:int64 | 1 2 | 3 4"},
		doubt{"k,v\n,-\na,2\n", "--skip-line 2", skip("2"), `k:string v:int64 | "a" 2`},
		doubt{"k,v,ratio\nname,km/h,1\na,2,0.5\n", "--skip-line 2", skip("t:2"), `k:string v:int64 ratio:float64 | "a" 2 0.5`},
		doubt{"zip\nK1A\n02134\n", "", skip(), `zip:string | "K1A" | "02134"`},
		doubt{"code\nX\n1\n", "--type code=string", typed(t, "code=string"), `code:string | "X" | "1"`},
		doubt{"k,n\n1,2\nTotal,2\n", "--skip-line 3", skip("3"), "k:int64 n:int64 | 1 2"},
		doubt{"k,door\n1,14A\n2,7\n", "", skip(), `k:int64 door:string | 1 "14A" | 2 "7"`},
		doubt{"k,v\na,NaN\nb,7\n", "", skip(), `k:string v:float64 | "a" NaN | "b" 7`},
	)
	assert.Equal(t, `t line 2 is skipped: "m,s"`, mustLoad(t, skip("2"), put(t, "t", "a,b\nm,s\n1,2\n")).notes)
}

func TestASkippedLineTakesNoRowWithIt(t *testing.T) {
	skip := func(lines ...string) input.Options { return input.Options{SkipLines: lines} }
	inTempDir(t, "d/a.csv", "k,v\n,km\n1,2\n", "d/b.csv", "k,v\r\n,km\r\n3,4\r\n", "c.csv", "k,v\n5,6\n")
	assert.Len(t, mustLoad(t, skip("2"), "d").rows, 2)
	requireRefused(t, `and "5,6" (c.csv line 2): name each file, as in --skip-line d/a.csv:2`, skip("2"), "d", "c.csv")
	assert.Len(t, mustLoad(t, skip("d/a.csv:2", "./d/b.csv:2"), "d", "c.csv").rows, 3)
	for _, unused := range []string{"9", "other.csv:2"} {
		requireRefused(t, "leaves nothing out", skip(unused), "c.csv")
	}
}

func TestAFirstRowIsNotTakenForAHeader(t *testing.T) {
	inTempDir(t)
	for _, content := range []string{
		"7Q,410,CR2\n7Q,411,320\n",
		"Al,30,unknown\nBo,41,180\nCy,7,170\n",
		"Al,1.5,none\nBo,2.25,180\n",
		"a,1,NA\nb,22,5\n",
		"Smith,2019,2020\nJones,2015,2018\n",
		"al,NA\nbo,3\n",
		"al\t\\N\nbo\tx\n",
		"al,true\nbo,false\n",
		"al,12:30\nbo,9:05\n",
		"red,apple\ngreen,pear\nred,cherry\n",
	} {
		requireRefused(t, "pass --names", input.Options{}, put(t, "t", content))
	}
	requireRefused(t, "pass --names", input.Options{}, put(t, "part-00000.csv", "al,red\nbo,green\n"))
	assert.Len(t, mustLoad(t, input.Options{Key: []string{"AL"}}, "part-00000.csv").rows, 1)
	assert.Len(t, mustLoad(t, input.Options{Key: []string{"id"}}, put(t, "t", "id,10\n1,20\n")).rows, 1)
	for content, want := range map[string]string{
		"id,0,1\n7,0.5,0.25\n":          "id:int64 0:float64 1:float64",
		"id,0,1\n1,5,7\n":               "id:int64 0:int64 1:int64",
		"year,NA,EU\n1,5,7\n":           "year:int64 NA:int64 EU:int64",
		"id,2024-01-31\n7,12\n":         "id:int64 2024-01-31:int64",
		"land,2023,2024\nFJ,1500,900\n": "land:string 2023:int64 2024:int64",
		"key,n\nkey,1\n":                "key:string n:int64",
	} {
		columns, _, _ := strings.Cut(mustLoad(t, input.Options{}, put(t, "t", content)).String(), "\n")
		assert.Equal(t, want, columns)
	}
}
