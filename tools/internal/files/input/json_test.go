package input_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cistern/cistern/tools/internal/files/input"
)

const tripsJSON = `{"id":1,"name":"Zo\u00eb","day":"2024-01-02","km":1234.5,"paid":true}
{"paid":false,"km":-0.25,"day":"2024-03-15","id":2}
`

func TestJSONAsPeopleSaveIt(t *testing.T) {
	inTempDir(t)
	for _, content := range []string{
		tripsJSON,
		"\ufeff\r\n" + strings.ReplaceAll(tripsJSON, "\n", "\r\n\r\n"),
		strings.ReplaceAll(tripsJSON, ",", ",\n  "),
		"[\n" + strings.Replace(tripsJSON, "\n", ",\n", 1) + "]",
		gzipped(t, tripsJSON),
	} {
		assert.Equal(t, trips, mustLoad(t, input.Options{}, put(t, "trips", content)).String())
	}
}

func TestJSONWithTypes(t *testing.T) {
	inTempDir(t, "t.jsonl", `{"u":18446744073709551615,"d":"1.50","b":"AP8=","f":"-Infinity","t":"+12345-01-02T03:04:05.5Z","m":{"k":[1]},"e":""}`)
	got := mustLoad(t, typed(t, "d=decimal(9,2)", "b=binary", "f=float32", "m=map<string,list<int8>>"), "t.jsonl")
	assert.Equal(t, `u:uint64 d:decimal(9,2) b:binary f:float32 t:timestamp m:map<string,list<int8>> e:string
18446744073709551615 "1.50" [0 255] -Inf 12345-01-02T03:04:05.5 [{k [1]}] ""`, got.String())

	put(t, "t.jsonl", numbered("{\"m\":{\"key %d\":1}}\n", 5000))
	requireRefused(t, `column "m": its values have over 4096 fields`, input.Options{}, "t.jsonl")
	assert.Len(t, mustLoad(t, typed(t, "m=map<string,int8>"), "t.jsonl").rows, 5000)
}

func TestJSONRefused(t *testing.T) {
	inTempDir(t)
	for content, want := range map[string]string{
		tripsJSON + `{"id":3,"na`:              "t.jsonl line 3: the file ends in the middle of a JSON value",
		`[{"id":1},`:                           "it is cut off",
		`[{"id":1}`:                            "it is cut off",
		"{\"id\":1\n{\"id\":2}":                "t.jsonl line 1: the row is not valid JSON",
		tripsJSON + `{"km":NaN}`:               "t.jsonl line 3: the row is not valid JSON near /km",
		tripsJSON + "\n\n7":                    `t.jsonl line 5: "7" is not a row`,
		`{"a":1,"a":2}`:                        `t.jsonl line 1: the row has "a" twice`,
		`{"":1}`:                               "a member has no name",
		"{}\n{\"a\":\"caf\xe9\"}":              "t.jsonl line 2 is not UTF-8",
		numbered(`{"c%d":1}`, 4097):            "more columns than the limit",
		gzipped(t, tripsJSON)[:60]:             "not valid gzip",
		`{"s":{"a":1,"a":2}}`:                  `column "s": field "a" is given twice`,
		numbered("{\"a\":%d}\n", 50_000) + "}": "t.jsonl line 50001: the row is not valid JSON",
	} {
		requireRefused(t, want, input.Options{}, put(t, "t.jsonl", content))
	}
	requireRefused(t, `t.jsonl line 2, column "km": "-0.25" is not a value of type uint64`, typed(t, "km=uint64"),
		put(t, "t.jsonl", "{\"km\":1}\n{\"km\":-0.25}"))
}

func FuzzJSON(f *testing.F) {
	f.Add(tripsJSON, uint8(9))
	f.Add(`[{"a":{"b":[1,null,"NaN"]},"c":{}},{"a":{"d":"2024-01-02"},"c":[1e3]}]`, uint8(3))
	path := filepath.Join(f.TempDir(), "t.jsonl")
	f.Fuzz(func(t *testing.T, content string, chunkBytes uint8) {
		readFuzzed(t, input.Options{}, put(t, path, content), chunkBytes)
	})
}
