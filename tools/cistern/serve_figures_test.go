package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
)

// ask makes a request such as "GET /tables" of a server, with the admin token of these tests.
func ask(t *testing.T, server, target, body string) (status int, reply string) {
	t.Helper()
	method, path, _ := strings.Cut(target, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, server+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer admin")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(read)
}

// metric returns one of a server's, by its name after cistern_ and its labels.
func metric(t *testing.T, server, name string) int64 {
	_, metrics := ask(t, server, "GET /metrics", "")
	_, rest, found := strings.Cut(metrics, "\ncistern_"+name+" ")
	require.True(t, found, name)
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	require.NoError(t, err)
	return int64(value)
}

// figures are the memory's hits and misses, and the store's requests.
type figures struct{ Hits, Misses, Requests int64 }

// figuresOf returns a table's, on which /metrics and the page must agree.
func figuresOf(t *testing.T, server, table string) figures {
	of := func(name, tier string) int64 {
		return metric(t, server, fmt.Sprintf("tier_%s_total{table=%q,tier=%q}", name, table, tier))
	}
	scraped := figures{of("hits", "memory"), of("misses", "memory"), of("requests", "store")}
	var page struct{ Tiers []struct{ Total figures } }
	_, body := ask(t, server, "GET /tables/"+table+"/tiers?window=1h", "")
	require.NoError(t, json.Unmarshal([]byte(body), &page))
	charted := figures{page.Tiers[1].Total.Hits, page.Tiers[1].Total.Misses, page.Tiers[4].Total.Requests}
	assert.Equal(t, scraped, charted)
	return scraped
}

func TestHitRatesAgreeWithTheFetchesOnEveryRoute(t *testing.T) {
	site := useBucket(t, testenv.S3(t))
	setTokens(t, "admin", "")
	var rows strings.Builder
	rows.WriteString("id,payload\n")
	for i := range 5000 {
		fmt.Fprintf(&rows, "%d,x%0200d\n", 2*i, i)
	}
	input := writeFile(t, "rows.csv", rows.String())
	succeed(t, "build", input, "--to", site.URL("range"), "--key", "id")
	succeed(t, "build", input, "--to", site.URL("hash"), "--key", "id", "--partitioner", "hash", "--partitions", "20")
	keys := func(first, step int, separator string) string {
		var spelled []string
		for i := range 50 {
			spelled = append(spelled, strconv.Itoa(first+step*i))
		}
		return strings.Join(spelled, separator)
	}

	var server string
	overHTTP := func(method, route, body string) func(table string) {
		return func(table string) {
			status, reply := ask(t, server, method+" /tables/"+table+route, body)
			require.Equal(t, http.StatusOK, status, reply)
		}
	}
	routes := map[string]struct {
		layout string
		reads  int64 // 0 for a scan, which counts its blocks
		read   func(table string)
	}{
		"get":       {"range", 1, overHTTP("GET", "/get?key=500", "")},
		"explain":   {"range", 1, overHTTP("GET", "/explain?key=500", "")},
		"lookup":    {"range", 1, overHTTP("GET", "/lookup?key=500", "")},
		"scattered": {"range", 50, overHTTP("POST", "/get", `{"keys": [`+keys(0, 200, ",")+`]}`)},
		"adjacent":  {"range", 50, overHTTP("POST", "/get", `{"keys": [`+keys(0, 2, ",")+`]}`)},
		"absent":    {"range", 50, overHTTP("POST", "/get", `{"keys": [`+keys(1, 200, ",")+`]}`)},
		"scan":      {"range", 0, overHTTP("POST", "/scan", "")},
		"bounded":   {"range", 0, overHTTP("POST", "/scan", `{"start": 1000, "end": 5000}`)},
		"merged":    {"hash", 0, overHTTP("POST", "/scan", "")},
		"go-batch": {"range", 50, func(table string) {
			cisternWith(t, "["+keys(0, 200, "]\n[")+"]", "get", server+"/tables/"+table, "--keys", "-").ok(t)
		}},
		"go-scan": {"range", 0, func(table string) { succeed(t, "scan", server+"/tables/"+table) }},
	}
	args := []string{"serve"}
	for name, route := range routes {
		args = append(args, name+"="+site.URL(route.layout))
	}
	server = startServing(t, args...).url
	awaitReady(t, http.DefaultClient, server)

	for name, route := range routes {
		seen := site.distinctDataRequests(func() { route.read(name) })
		cold := figuresOf(t, server, name)
		assert.Equal(t, figures{0, cold.Misses, seen}, cold, "%s, cold", name)
		assert.Positive(t, cold.Misses, name)
		if route.reads > 0 {
			assert.Equal(t, route.reads, cold.Misses, name)
		}
		assert.Zero(t, site.distinctDataRequests(func() { route.read(name) }), name)
		assert.Equal(t, figures{cold.Misses, cold.Misses, seen}, figuresOf(t, server, name), "%s, warm", name)
	}
}
