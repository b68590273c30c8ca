package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

const (
	arrowType = "application/vnd.apache.arrow.stream"
	linesType = "application/x-ndjson"
)

// awkward has the key (id, at, tag), and values that JSON easily gets wrong.
func awkward(t testing.TB) store.Dir {
	dir, at := tabletest.Dir(t), time.Date(2026, 5, 1, 8, 0, 0, 0, time.UTC)
	columns := tabletest.Columns(t, "id", "uint64", "at", "timestamp", "tag", "binary", "n", "int64", "a,b", "float64", "_found", "list<string>")
	tabletest.Write(t, dir, writer.Options{Key: []string{"id", "at", "tag"}, Columns: columns},
		[]any{uint64(math.MaxUint64), at, []byte{0xfb, 0xff}, int64(math.MinInt64 + 1), math.NaN(), []any{"<b>"}},
		[]any{uint64(7), at, []byte{}, int64(1), 0.5, nil},
		[]any{uint64(7), at.Add(time.Hour), []byte{}, nil, 1.5, nil},
		[]any{uint64(7), at.Add(2 * time.Hour), []byte{}, int64(3), 2.5, nil})
	return dir
}

// arrowAsJSON returns the rows of an Arrow stream as JSON Lines.
func arrowAsJSON(body string) (string, error) {
	batches, err := ipc.NewReader(strings.NewReader(body))
	if err != nil {
		return "", err
	}
	defer batches.Release()
	var lines strings.Builder
	for batches.Next() && err == nil {
		err = array.RecordToJSON(batches.RecordBatch(), &lines)
	}
	if err != nil {
		return "", err
	}
	return lines.String(), batches.Err()
}

func TestReadsSpellValuesExactly(t *testing.T) {
	s := start(t, serving(awkward(t)))
	const (
		key = "key=18446744073709551615&key=2026-05-01+10:00:00%2B02:00&key=%2B/8="
		row = `{"id":18446744073709551615,"at":"2026-05-01T08:00:00Z","tag":"+/8=","n":-9223372036854775807,"a,b":"NaN","_found":["<b>"]}` + "\n"
	)
	for _, c := range [][4]string{
		{"GET get?" + key, "", "", row},
		{"GET get?" + key + "&columns=%22a,b%22,N", "", "text/html, */*;q=0.1", `{"a,b":"NaN","n":-9223372036854775807}` + "\n"},
		{"GET get?key=7&key=2026-05-01T08:00:00Z&key=&columns=n", "", arrowType, `{"n":1}` + "\n"},
		{"POST get", `{"keys": [[7, "2026-05-02", ""], [18446744073709551615, "2026-05-01 08:00", "+/8="]]}`, linesType, "null\n" + row},
		{"POST get", `{"keys": []}`, "", "{\"rows\":[\n]}\n"},
		{
			"POST get", `{"keys": [[7, "2026-05-01 09:00", ""], [8, "2026-05-01", ""]], "columns": ["n", "_found"]}`, arrowType,
			`{"__found":true,"_found":null,"n":null}` + "\n" + `{"__found":false,"_found":null,"n":null}` + "\n",
		},
		{"POST scan?columns=n", "", "", `{"n":1}` + "\n" + `{"n":null}` + "\n" + `{"n":3}` + "\n" + `{"n":-9223372036854775807}` + "\n"},
		{"POST scan", `{"prefixes": ["18446744073709551615", [7]], "limit": 1}`, "application/jsonl", row},
		{"POST scan?columns=n", `{"prefixes": [7], "start": "2026-05-01 09:00", "end": "2026-05-01 10:00"}`, "application/json, */*", "{\"rows\":[\n{\"n\":null}\n]}\n"},
		{"POST scan", `{"where": [{"column": "n", "op": "in", "value": [-9223372036854775807, 2]}, {"column": "_found", "op": "notnull"}]}`, "", row},
		{"POST scan?columns=n", `{"where": [{"column": "a,b", "op": "<", "value": 1}]}`, "application/*;q=0.5, " + arrowType, `{"n":1}` + "\n"},
		{"POST scan", `{"where": [{"column": "n", "op": "=", "value": -9223372036854775808}]}`, "", ""},
		{"POST scan", `{"prefixes": []}`, arrowType, ""},
		{"POST scan", `{"limit": 0}`, "", ""},
	} {
		r := s.call(t, strings.Replace(c[0], " ", " /tables/items/", 1), c[1], "Accept", c[2])
		require.Equal(t, http.StatusOK, r.status, r.body)
		if r.header.Get("Content-Type") == arrowType {
			var err error
			r.body, err = arrowAsJSON(r.body)
			require.NoError(t, err)
		}
		assert.Equal(t, strings.Contains(c[2], arrowType), r.header.Get("Content-Type") == arrowType, c)
		assert.Equal(t, c[3], r.body, c)
		assert.Equal(t, "1", r.header.Get("Cistern-Version"))
	}
	r := s.call(t, "GET /tables/items/explain?"+key, "")
	assert.Contains(t, r.body, `{"key":[18446744073709551615,"2026-05-01T08:00:00Z","+/8="],"found":true`)
	r = s.call(t, "GET /tables/items/get?key=8&key=2026-05-01&key=", "", "Accept", arrowType)
	r.refused(t, http.StatusNotFound, "no_row", "no row")
	assert.Equal(t, "1", r.header.Get("Cistern-Version"))
}

func TestBadRequestsAreToldWhy(t *testing.T) {
	s := start(t, serving(awkward(t)))
	many := func(n int, item string) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	for want, cases := range map[wire.Code][][3]string{
		"invalid": {
			{"GET get?key=7", "", "(id uint64, at timestamp, tag binary), not 1"},
			{"GET get?key=-1&key=2026-05-01&key=", "", `key column "id"`},
			{"GET get?key=1.000&key=2026-05-01&key=", "", "no grouping"},
			{"GET get?key=7&key=01/05/2026&key=", "", "YYYY-MM-DD"},
			{"GET get?key=7&key=25/12/26&key=", "", "YYYY-MM-DD"},
			{"GET get?key=%zz", "", "parameter key"},
			{"GET get?keys=7", "", `unknown parameter "keys"`},
			{"GET get?version=1&version=1", "", "twice"},
			{"GET get?version=", "", "empty"},
			{"GET get?version=../current.json", "", "not a number, a write id or edition=NAME"},
			{"GET get?columns=n,m", "", `no column "m"`},
			{"GET get?columns=%0a", "", "write A,B"},
			{"GET explain?columns=n", "", `unknown parameter "columns"`},
			{"POST get", "", "no keys"},
			{"POST get", `[[7]]`, "must be a JSON object"},
			{"POST get", `{"keys": [[7, "2026-05-01", ""], [7]]}`, `keys[1]: "[7]" does not fit`},
			{"POST get", `{"keys": [[7, null, ""]]}`, "never null"},
			{"POST get", `{"keys": 7}`, `"keys" has the wrong type`},
			{"POST get", `{"keys": [], "keys": []}`, "duplicate"},
			{"POST get", `{"keys": [[7,`, "not JSON"},
			{"POST scan", `{} {}`, "not JSON"},
			{"POST scan", `{"prefix": [7]}`, `unknown field "prefix"`},
			{"POST scan", `{"where": [{"column": "n", "operator": "="}]}`, `unknown field "operator"`},
			{"POST scan", `{"where": [{"column": "n", "op": "~", "value": 1}]}`, `"~" is not one of`},
			{"POST scan", `{"where": [{"column": "n", "op": "=", "value": null}]}`, "where[0]: give one value of type int64"},
			{"POST scan", `{"where": [{"column": "n", "op": "in", "value": 1}]}`, "takes an array"},
			{"POST scan", `{"where": [{"column": "n", "op": "<", "value": 1.5}]}`, "1.5"},
			{"POST scan", `{"limit": -1}`, `"limit"`},
			{"POST scan", `{"prefixes": [[7, "2026-05-01", ""]], "end": 1}`, "the whole key"},
			{"POST scan?columns=n", `{"columns": ["n"]}`, "either the query or the body"},
		},
		wire.TooLarge: {
			{"POST get", `{"keys": ` + many(wire.MaxKeys+1, "1") + `}`, `"keys" has over the limit of 10000`},
			{"POST scan", strings.Repeat(" ", wire.MaxBodyBytes+1), "4 MiB"},
			{"POST scan", `{"where": [{"column": "n", "op": "in", "value": ` + many(wire.MaxKeys+1, "1") + `}]}`, "10000"},
			{"POST scan", `{"prefixes": ` + many(1000, "7") + `, "where": [{"column": "n", "op": "in", "value": ` + many(1000, "1") + `}]}`, "once for each prefix"},
		},
		"no_version": {{"POST scan?version=2", "", "2"}},
	} {
		for _, c := range cases {
			r := s.call(t, strings.Replace(c[0], " ", " /tables/items/", 1), c[1])
			r.refused(t, (&wire.Error{Code: want}).Status(), want, c[2])
		}
	}
	s.call(t, "POST /tables/items/scan", "", "Accept", "text/html, */*;q=0").refused(t, http.StatusNotAcceptable, "not_acceptable", arrowType)

	unmeasured := s.request(t, "POST /tables/items/scan", strings.Repeat(" ", wire.MaxBodyBytes+1))
	unmeasured.ContentLength = -1
	recorded := httptest.NewRecorder()
	s.ServeHTTP(recorded, unmeasured)
	assert.Equal(t, http.StatusRequestEntityTooLarge, recorded.Code)
}

func TestBatchAnswersInOrderFromHashedLayers(t *testing.T) {
	st := &tabletest.Spy{Store: tabletest.Dir(t)}
	options := tabletest.ByID()
	options.Partitioner, options.Partitions, options.BlockSize = schema.Hash, 5, 512
	tabletest.Write(t, st, options, tabletest.Items(1000, "old")...)
	tabletest.Write(t, st, tabletest.Appending(), tabletest.Items(100, "new")...)
	_, err := admin.Delete(t.Context(), st, reader.Query{From: reader.Key{100}, To: reader.Key{300}})
	require.NoError(t, err)
	keys, want := make([]int64, wire.MaxKeys), make([]*tabletest.Item, wire.MaxKeys)
	for i, random := 0, rand.New(rand.NewPCG(1, 1)); i < len(keys); i++ {
		keys[i] = random.Int64N(2100)
		switch {
		case keys[i]%2 == 1:
		case keys[i] < 100:
			want[i] = &tabletest.Item{Text: "new"}
		case keys[i] >= 300 && keys[i] < 2000:
			want[i] = &tabletest.Item{Text: "old"}
		}
	}
	body, err := json.Marshal(map[string]any{"keys": keys})
	require.NoError(t, err)
	r := start(t, serving(st)).call(t, "POST /tables/items/get?columns=text", string(body))
	assert.Equal(t, want, decoded[struct{ Rows []*tabletest.Item }](t, r).Rows)
}

func TestEachReplySeesTheVersionThatItNames(t *testing.T) {
	dir := items(t, 500, "1")
	config := serving(dir)
	config.Poll = time.Millisecond
	s := start(t, config)
	const versions = 20 // more than are kept open
	var readers sync.WaitGroup
	for _, c := range [][2]string{{"POST /tables/items/scan", ""}, {"POST /tables/items/get", `{"keys": [0, 998]}`}, {"GET /tables/items/get?key=2", ""}} {
		readers.Go(func() {
			for version := ""; version != strconv.Itoa(versions); {
				r := s.call(t, c[0], c[1])
				version = r.header.Get("Cistern-Version")
				if !assert.Equal(t, http.StatusOK, r.status) || !assert.Equal(t, strings.Count(r.body, "text"), strings.Count(r.body, `"`+version+`"`)) {
					return
				}
			}
		})
	}
	for version := 2; version <= versions; version++ {
		tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(500, strconv.Itoa(version))...)
	}
	readers.Wait()
	for version := 1; version <= versions; version++ {
		assert.JSONEq(t, fmt.Sprintf(`{"id":0,"text":"%d"}`, version), s.call(t, fmt.Sprintf("GET /tables/items/get?key=0&version=%d", version), "").body)
	}

	// A staged write has columns of its own.
	staged := tabletest.Write(t, dir, writer.Options{Key: []string{"id"}, Columns: tabletest.Columns(t, "id", "string", "n", "int8"), NoPublish: true}, []any{"x", int8(1)})
	r := s.call(t, "GET /tables/items/get?key=x&columns=n&version="+staged.WriteID, "")
	assert.JSONEq(t, `{"n":1}`, r.body)
	assert.Equal(t, staged.WriteID, r.header.Get("Cistern-Version"))
}

func TestAReadOfACollectedVersionMovesToTheNew(t *testing.T) {
	dir := items(t, 3, "old")
	config := serving(&tabletest.Spy{Store: dir})
	config.Poll = time.Hour
	s := start(t, config)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "new")...)
	_, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0))})
	require.NoError(t, err)
	s.call(t, "GET /tables/items/get?key=0&version=1", "").refused(t, http.StatusGone, "missing", "is missing")
	assert.JSONEq(t, `{"id":0,"text":"new"}`, s.call(t, "GET /tables/items/get?key=0", "").body)
}

func TestAScanThatFailsPartWayNeverLooksWhole(t *testing.T) {
	dir := tabletest.DirToDamage(t)
	rows := tabletest.Items(3000, strings.Repeat("x", 500))
	for i := range rows {
		rows[i].Text += strconv.Itoa(i) // or a dictionary would fit them all in one block
	}
	tabletest.Write(t, dir, tabletest.ByID(), rows...)
	file := tabletest.Inspect(t, dir).Files[0]
	file.Bytes(file.Blocks[len(file.Blocks)-1].Extent)[0]++
	require.NoError(t, os.WriteFile(file.Path, file.Data, 0o600))
	s := start(t, serving(dir))
	s.call(t, "GET /tables/items/get?key=5998", "").refused(t, http.StatusInternalServerError, "corrupt", "checksum")
	s.call(t, "POST /tables/items/scan", `{"start": 5000}`, "Accept", arrowType).refused(t, http.StatusInternalServerError, "corrupt", "checksum")

	// What a pipe passes on, without the failure of the connection.
	piped := func(accept string) string {
		response, err := s.client.Do(s.request(t, "POST /tables/items/scan", "", "Accept", accept))
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.Equal(t, http.StatusOK, response.StatusCode)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		require.Contains(t, string(body[len(body)-500:]), `"code":"corrupt"`)
		return string(body)
	}
	lines := strings.Split(strings.TrimSpace(piped(linesType)), "\n")
	assert.True(t, json.Valid([]byte(lines[len(lines)-2])))
	assert.False(t, json.Valid([]byte(lines[len(lines)-1])))
	assert.False(t, json.Valid([]byte(piped("application/json"))))
	_, err := arrowAsJSON(piped(arrowType))
	require.Error(t, err)

	t.Run("curl", func(t *testing.T) {
		testenv.Need(t, "curl")
		assert.Error(t, exec.CommandContext(t.Context(), "curl", "-s", "--noproxy", "*", "-d", "{}", s.url+"/tables/items/scan").Run())
	})
	t.Run("pyarrow", func(t *testing.T) {
		testenv.NeedPython(t, "pyarrow")
		python := exec.CommandContext(t.Context(), "python3", "-c", "import sys, pyarrow; s = pyarrow.ipc.open_stream(sys.stdin.buffer); print(s.schema.names); s.read_all()")
		python.Stdin = strings.NewReader(piped(arrowType))
		printed, err := python.Output()
		assert.Equal(t, "['id', 'text']\n", string(printed))
		assert.Error(t, err)
	})
}

func FuzzReadRequest(f *testing.F) {
	f.Add("key=7&key=2026-05-01+08:00&key=&columns=n,%22a,b%22", "", "application/*;q=0.5")
	f.Add("version=1", `{"keys": [[7, "2026-05-01 08:00", ""], 7], "columns": ["_found"]}`, arrowType)
	f.Add("", `{"prefixes": [[7]], "start": "2026-05-01", "where": [{"column": "n", "op": "in", "value": [1]}], "limit": 2}`, "*/*")
	f.Add("", `{"queries": [{"prefix": 7, "after": ["2026-05-01", "\"]"]}, {"through": [{"a": []}]}], "reverse": true, "limit_each": 1}`, "")
	s := start(f, serving(awkward(f)))
	f.Fuzz(func(t *testing.T, query, body, accept string) {
		for _, target := range []string{"GET /tables/items/get", "GET /tables/items/explain", "POST /tables/items/get", "POST /tables/items/scan"} {
			request, recorded := s.request(t, target, body, "Accept", accept), httptest.NewRecorder()
			request.URL.RawQuery = query
			s.ServeHTTP(recorded, request)
			require.Contains(t, []int{200, 400, 404, 406, 413}, recorded.Code, recorded.Body.String())
			if recorded.Header().Get("Content-Type") == "application/json" {
				require.True(t, json.Valid(recorded.Body.Bytes()))
			}
		}
	})
}
