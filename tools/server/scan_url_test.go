package server_test

import (
	"bytes"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/arrowtest"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
	"github.com/cistern/cistern/writer"
)

func parquetRows(t *testing.T, body string, columns []schema.Column) [][]any {
	t.Helper()
	whole, err := pqarrow.ReadTable(t.Context(), strings.NewReader(body), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(t, err)
	return arrowtest.AllRows(t, array.NewTableReader(whole, 0), columns)
}

func TestRandomScansByURLAgreeWithASortedSlice(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	dir, all := layeredVisits(t, r)
	s := start(t, serving(dir))
	columns := tabletest.Info(t, dir).Columns
	for range 100 {
		prefix := randomVisit(r).key()[:r.IntN(3)]
		bounds, within := randomBounds(r, len(prefix))
		bounds["prefix"] = prefix
		reverse, least, limit := r.IntN(2) == 0, r.Int64N(5), []int{0, 3, 50, 10_000}[r.IntN(4)]
		query := url.Values{"reverse": {fmt.Sprint(reverse)}, "where": {fmt.Sprint("n>=", least), "n in 0,1,2,3,4,5,6,7,8"}}
		query.Set([]string{"limit", "limit_each"}[r.IntN(2)], fmt.Sprint(limit))
		for name, bound := range bounds {
			values, isList := bound.([]any)
			if !isList {
				values = []any{bound}
			}
			for _, value := range values {
				query.Add(name, fmt.Sprint(value))
			}
		}
		if r.IntN(3) == 0 {
			listed, err := json.Marshal([]any{prefix})
			require.NoError(t, err)
			query.Del("prefix")
			query.Set("prefixes", string(listed))
		}
		want := slices.DeleteFunc(slices.Clone(all), func(v visit) bool { return !within(v, prefix) || v.N < least || v.N == 9 })
		if reverse {
			slices.Reverse(want)
		}
		want = want[:min(len(want), limit)]
		var wantRows [][]any
		wantLines := [][]string{{"place", "day", "who", "n"}}
		for _, v := range want {
			wantRows = append(wantRows, []any{v.Place, v.Day, v.Who, v.N})
			wantLines = append(wantLines, []string{v.Place, fmt.Sprint(v.Day), v.Who, fmt.Sprint(v.N)})
		}

		get := func(route string) reply {
			got := s.call(t, "GET /tables/items/"+route+"?"+query.Encode(), "", "Accept", "application/json")
			require.Equal(t, http.StatusOK, got.status, got.body)
			return got
		}
		require.Equal(t, want, decoded[struct{ Rows []visit }](t, get("scan")).Rows, query)
		lines, err := csv.NewReader(strings.NewReader(get("scan.csv").body)).ReadAll()
		require.NoError(t, err)
		require.Equal(t, wantLines, lines, query)
		tabletest.RequireSameRows(t, wantRows, parquetRows(t, get("scan.parquet").body, columns), query)
	}
}

func TestTextStaysTextInCSV(t *testing.T) {
	dir := tabletest.Dir(t)
	options := tabletest.ByID()
	options.Columns = tabletest.Columns(t, "id", "int64", "=text", "string")
	tabletest.Write(t, dir, options, []any{-1, "=1+1"}, []any{2, ""}, []any{3, nil}, []any{4, "<b>\"é\n"})
	s := start(t, serving(dir))

	r := s.call(t, "GET /tables/items/scan.csv", "", "Accept", "text/html")
	assert.Equal(t, "id,'=text\n-1,'=1+1\n2,\"\"\n3,\n4,\"<b>\"\"é\n\"\n", r.body)
	assert.Equal(t, "text/csv; charset=utf-8", r.header.Get("Content-Type"))
	assert.Equal(t, "nosniff", r.header.Get("X-Content-Type-Options"))
	assert.Equal(t, "attachment; filename=items.csv", r.header.Get("Content-Disposition"))
	assert.Equal(t, r.body, s.call(t, "POST /tables/items/scan", "", "Accept", "text/*").body)
	assert.Equal(t, "id,=text\n-1,=1+1\n", s.call(t, "GET /tables/items/scan.csv?exact_csv=true&limit=1", "").body)
}

func TestBadParametersOfAScanAreNamed(t *testing.T) {
	s := start(t, serving(items(t, 3, "a")))
	for query, words := range map[string]string{
		"format=csv":                `unknown parameter "format"`,
		"limit=1&limit=2":           "limit is given twice",
		"version=1&version=1":       "version is given twice",
		"reverse=true&reverse=true": "reverse is given twice",
		"limit=":                    "limit is empty",
		"limit_each=-1":             "limit_each is a whole number",
		"reverse=yes":               `reverse is true or false, not "yes"`,
		"prefix=x":                  `key column "id"`,
		"prefix=%ff":                "prefix is not UTF-8",
		"prefix=1&prefix=2":         "does not fit the key",
		"start=1&start=2":           "more values than the key has columns",
		"start=1&after=2":           "both lower bounds",
		"prefix=1&prefixes=[2]":     "not both",
		"prefixes=[1":               "prefixes is a JSON array",
		"prefixes=1,2":              "prefixes is a JSON array",
		"where=":                    "write COL=V",
		"where=size>1":              `where "size>1": no column "size"`,
		"where=text!=a+and+id=2":    "looks like a second condition",
		"int64=string":              "int64 is for JSON",
		"int64=string&int64=string": "int64 is given twice",
		"exact_csv=true":            "exact_csv is for CSV",
	} {
		r := s.call(t, "GET /tables/items/scan.parquet?"+query, "")
		r.refused(t, http.StatusBadRequest, "invalid", words)
		assert.Empty(t, r.header.Get("Content-Disposition"), query)
	}
	s.call(t, "GET /tables/items/scan", `{"limit": 1}`).refused(t, http.StatusBadRequest, "invalid", "a GET has no body")
	s.call(t, "GET /tables/items/scan?where=text="+strings.Repeat("+or+x=", 5000), "").refused(t, http.StatusRequestEntityTooLarge, wire.TooLarge, "200 operators")
	s.call(t, "GET /tables/items/scan?where=id+in+"+strings.Repeat("1,", 10_000)+"1", "").refused(t, http.StatusRequestEntityTooLarge, wire.TooLarge, "10000 items")
}

func TestEveryJSONRouteGivesAndTakesInt64Strings(t *testing.T) {
	dir := tabletest.Dir(t)
	columns := tabletest.Columns(t, "a", "int64", "b", "uint64", "small", "int32", "none", "int64",
		"list", "list<struct<n:int64,x:float64>>", "map", "map<uint64,int64>")
	tabletest.Write(t, dir, writer.Options{Key: []string{"a", "b"}, Columns: columns}, []any{
		int64(math.MinInt64 + 1),
		uint64(math.MaxUint64),
		int32(7),
		nil,
		[]any{map[string]any{"n": int64(1), "x": 2.5}},
		[]schema.MapEntry{{Key: uint64(3), Value: int64(4)}},
	})
	const (
		key   = `["-9223372036854775807","18446744073709551615"]`
		byKey = "?int64=string&key=-9223372036854775807&key=18446744073709551615"
		row   = `{"a":"-9223372036854775807","b":"18446744073709551615","small":7,"none":null,"list":[{"n":"1","x":2.5}],"map":[{"key":"3","value":"4"}]}`
	)
	s := start(t, serving(dir))
	assert.JSONEq(t, row, s.call(t, "GET /tables/items/get"+byKey, "").body)
	assert.Contains(t, s.call(t, "GET /tables/items/explain"+byKey, "").body, `"key":`+key)
	assert.Contains(t, s.call(t, "GET /tables/items/scan?int64=number", "").body, `{"a":-9223372036854775807,"b":18446744073709551615,`)
	for target, body := range map[string]string{
		"POST /tables/items/get?int64=string":                                          `{"keys": [` + key + `]}`,
		"POST /tables/items/scan?int64=string":                                         `{"start": ` + key + `, "where": [{"column": "b", "op": "in", "value": ["18446744073709551615"]}]}`,
		"GET /tables/items/scan?int64=string&prefixes=" + url.QueryEscape("["+key+"]"): "",
	} {
		assert.JSONEq(t, row, s.call(t, target, body, "Accept", linesType).body, target)
		assert.JSONEq(t, `{"rows":[`+row+"]}", s.call(t, target, body, "Accept", "application/json").body, target)
	}
}

// noisyItems fills more than a row group with text that does not compress.
func noisyItems(t *testing.T, dir store.Dir) (rows []tabletest.Item) {
	for piece := range slices.Chunk(tabletest.Noise(2300*1000), 1000) {
		rows = append(rows, tabletest.Item{ID: int64(len(rows)), Text: "x" + hex.EncodeToString(piece)})
	}
	tabletest.Write(t, dir, tabletest.ByID(), rows...)
	return rows
}

// runReaders runs a script of testdata on one server's tables.
func runReaders(t *testing.T, script string, args ...string) string {
	testenv.NeedPython(t, "duckdb, pandas, polars, pyarrow")
	var complaint bytes.Buffer
	python := exec.CommandContext(t.Context(), "python3", append([]string{filepath.Join("testdata", script)}, args...)...)
	python.Env = append(os.Environ(), "no_proxy=*", "NO_PROXY=*")
	python.Stderr = &complaint
	printed, err := python.Output()
	require.NoError(t, err, "%s", &complaint)
	t.Log(&complaint)
	return string(printed)
}

func TestPandasAndPolarsOpenAURL(t *testing.T) {
	dir := tabletest.Dir(t)
	rows := noisyItems(t, dir)
	digest := func(rows []tabletest.Item) string {
		sum := crc32.NewIEEE()
		for _, row := range rows {
			fmt.Fprint(sum, row.ID, row.Text)
		}
		return fmt.Sprint(len(rows), " ", sum.Sum32())
	}
	s := start(t, serving(dir))
	want := map[string]string{
		"?version=1":                digest(rows),
		"?start=5&where=id<9":       digest(rows[5:9]),
		"?prefixes=[7,8]&version=1": digest(rows[7:9]),
		"?limit=0&version=1":        digest(nil),
	}
	printed := runReaders(t, "open_urls.py", append([]string{s.url + "/tables/items/scan"}, slices.Collect(maps.Keys(want))...)...)
	var results []struct{ Reader, Query, Digest string }
	require.NoError(t, json.Unmarshal([]byte(printed), &results))
	assert.Len(t, results, 8*len(want))
	for _, result := range results {
		if strings.HasPrefix(result.Reader, "pl.") && !strings.Contains(result.Query, "version") {
			assert.Contains(t, result.Digest, "put version=1 in the URL", result.Reader)
		} else {
			assert.Equal(t, want[result.Query], result.Digest, "%s of %q", result.Reader, result.Query)
		}
	}
}

func TestAFileThatFailsPartWayNeverLooksWhole(t *testing.T) {
	dir := tabletest.DirToDamage(t)
	noisyItems(t, dir)
	files := tabletest.Inspect(t, dir).Files
	file := files[len(files)-1]
	file.Bytes(file.Blocks[len(file.Blocks)-1].Extent)[0]++
	require.NoError(t, os.WriteFile(file.Path, file.Data, 0o600))
	s := start(t, serving(dir))

	// What a pipe, or a proxy that speaks HTTP/1.0, passes on.
	piped, whole := t.TempDir(), t.TempDir()
	for _, name := range []string{"scan.csv", "scan.parquet"} {
		response, err := s.client.Do(s.request(t, "GET /tables/items/"+name, ""))
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusOK, response.StatusCode)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		require.Contains(t, string(body[len(body)-500:]), "CUT SHORT")
		require.NoError(t, os.WriteFile(filepath.Join(piped, name), body, 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(whole, name), []byte(s.call(t, "GET /tables/items/"+name+"?end=9", "").body), 0o600))

		assert.Equal(t, http.StatusInternalServerError, s.call(t, "HEAD /tables/items/"+name, "").status)
		s.call(t, "GET /tables/items/"+name+"?version=1", "", "Range", "bytes=-8").refused(t, http.StatusInternalServerError, "corrupt", "checksum")
		s.call(t, "GET /tables/items/"+name+"?start=2290", "").refused(t, http.StatusInternalServerError, "corrupt", "checksum")
	}
	s.awaitBusy(t, 0)
	assert.Zero(t, s.claimed(t))
	t.Run("readers", func(t *testing.T) {
		route := s.url + "/tables/items/scan"
		printed := runReaders(t, "open_cut_short.py", route, filepath.Join(piped, "scan"), "", route, filepath.Join(whole, "scan"), "?end=9")
		assert.Equal(t, "0 of 11\n11 of 11\n", printed)
	})
}

func TestParquetIsChargedForItsRowGroup(t *testing.T) {
	dir := tabletest.Dir(t)
	noisyItems(t, dir)
	s, _ := listen(t, serving(dir), server.Listening{})
	t.Cleanup(func() { s.awaitBusy(t, 0) })
	conn := s.dial(t, "GET /tables/items/scan.parquet?prefixes=["+strings.Repeat("[],", 999)+"[]] HTTP/1.1\r\nHost: localhost\r\n\r\n")
	_, err := conn.Read(make([]byte, 1))
	require.NoError(t, err)
	assert.Greater(t, s.claimed(t), float64(8<<20))
}

func FuzzScanURL(f *testing.F) {
	f.Add("prefix=7&start=2026-05-01+08:00&where=n+in+(1,'2')&reverse=true&limit=2&columns=n", "")
	f.Add(`prefixes=[[7],"7"]&through=2026-05-01&through=&exact_csv=true&limit_each=1`, "bytes=-5")
	f.Add("int64=string&where=a,b>=NaN&version=1", "bytes=3-1,0-")
	s := start(f, serving(awkward(f)))
	f.Fuzz(func(t *testing.T, query, ranges string) {
		for _, route := range []string{"scan", "scan.csv", "scan.parquet"} {
			request, recorded := s.request(t, "GET /tables/items/"+route, "", "Range", ranges), httptest.NewRecorder()
			request.URL.RawQuery = query
			s.ServeHTTP(recorded, request)
			require.Contains(t, []int{200, 206, 400, 404, 413, 416, 429}, recorded.Code, recorded.Body.String())
		}
	})
}
