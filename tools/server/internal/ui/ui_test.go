package ui_test

import (
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/store/s3store"
	"github.com/cistern/cistern/tools/server"
	"github.com/cistern/cistern/writer"
)

const (
	adminToken = "admin-secret"
	readToken  = "read-secret"
)

type interceptor func(w http.ResponseWriter, r *http.Request, server http.Handler)

type site struct {
	url string
	// down has it drop every connection.
	down atomic.Bool
	// intercept, if set, stands between the browser and the server.
	intercept atomic.Pointer[interceptor]
}

func serve(t *testing.T, config server.Config) *site {
	t.Helper()
	config.AdminToken = adminToken
	s, err := server.New(t.Context(), config)
	require.NoError(t, err)
	running := new(site)
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if running.down.Load() {
			panic(http.ErrAbortHandler)
		}
		if intercept := running.intercept.Load(); intercept != nil {
			(*intercept)(w, r, s)
			return
		}
		s.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		listening.Close()
		require.NoError(t, s.Close())
	})
	require.NoError(t, s.WaitReady(t.Context()))
	running.url = listening.URL
	return running
}

func named(st store.Store) []server.TableConfig {
	return []server.TableConfig{{Name: "items", Store: st}}
}

func inMinIO(t *testing.T) store.Store {
	bucket := testenv.MinIO(t)
	return s3store.New(bucket.Client(), bucket.Name, "items")
}

func write(t *testing.T, st store.Store, rows int, text string, staged bool) schema.Commit {
	options := tabletest.ByID()
	options.NoPublish = staged
	return tabletest.Write(t, st, options, tabletest.Items(rows, text)...)
}

func withRedis(t *testing.T) (*servers.Redis, *rediscache.Cache) {
	redis := testenv.RedisServer(t, "")
	cache, err := rediscache.Open(redis.URL() + "?timeout=1m")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cache.Close()) })
	return redis, cache
}

func TestLookUpKeepsMarkupAsTextAndIntegersExact(t *testing.T) {
	const markup = `<img src=x onerror="document.title='run'"><b>`
	st := inMinIO(t)
	_, cache := withRedis(t)
	tabletest.Write(t, st, writer.Options{
		Key: []string{"id", "<i>name"}, Metadata: map[string]string{"<u>": markup}, Append: true, Stream: "<s>", Batch: math.MaxInt64,
		Columns: tabletest.Columns(t, "id", "int64", "<i>name", "string", markup, "string", "big", "uint64", "nested", "list<int64>"),
	},
		[]any{int64(1 << 53), markup, "its neighbour", uint64(0), nil},
		[]any{int64(1<<53 + 1), markup, markup, uint64(math.MaxUint64), []any{int64(math.MinInt64 + 1)}})
	b := openTab(t, serve(t, server.Config{Tables: named(st), Redis: cache}).url+"/#/items", "status of 400")
	showsAsText := func(texts ...string) {
		t.Helper()
		b.sees(texts...)
		assert.Equal(t, "0", await[string](b, `String(document.querySelectorAll("main :is(img, b, i, u, s)").length)`))
	}

	showsAsText(markup, "<i>name", "<u>="+markup, "<s> at batch 9223372036854775807")
	b.press("/")
	b.awaitFocus("#key-0")
	b.press("9007199254740993\t" + markup + kb.Enter)
	showsAsText("found", "Store: 2 store requests")
	const values = `[...document.querySelectorAll("#row td:nth-child(2)")].map((cell) => cell.textContent)`
	want := []string{"9007199254740993", markup, markup, "18446744073709551615", "[-9223372036854775807]"}
	assert.Equal(t, want, await[[]string](b, values))

	b.do(chromedp.Reload()) // the link alone says what to show
	b.sees("Memory: nothing had to be fetched")
	assert.Equal(t, want, await[[]string](b, values))

	b.press("/")
	b.press("<b>" + kb.Enter)
	showsAsText(`key column "id"`, "<b>")
	b.press(kb.Escape + "2")
	showsAsText("Where reads fall", "9007199254740993, "+markup)
	corner := await[[2]float64](b, `(({right, top}) => [right - 12, top + 12])(document.querySelector(".chart").getBoundingClientRect())`)
	b.do(chromedp.MouseEvent("mouseMoved", corner[0], corner[1]))
	showsAsText("Near", "9007199254740992, <img")
	await[bool](b, `(window.drawn = document.querySelector(".chart")) !== null`)
	b.press("r")
	await[bool](b, `!drawn.isConnected && document.querySelector(".tip:not([hidden])") !== null`)
	b.press("4")
	showsAsText("Largest partitions", "9007199254740992, "+markup)
	b.press("3")
	showsAsText("<u>=" + markup)
}

func TestTheGuardsShowBeforeAPublish(t *testing.T) {
	dir := tabletest.Dir(t)
	options := writer.Options{Key: []string{"id"}, Columns: tabletest.Columns(t, "id", "int64", "speed", "int64", "lanes", "int8", "<b>", "bool")}
	tabletest.Write(t, dir, options, []any{1, 60, 2, true})
	options.Columns, options.NoPublish = tabletest.Columns(t, "id", "int64", "speed", "string", "lanes", "int8"), true
	tabletest.Write(t, dir, options, []any{1, "NA", nil})
	b := openTab(t, serve(t, server.Config{Tables: named(dir)}).url+"/#/items/history", "status of 401", "status of 409")

	b.click("Publish")
	b.sees("emptied", `it changes column "speed" from int64 to string`, `it drops column "<b>"`, `it leaves column "lanes" null in every row`)
	b.click("Admin token")
	b.press(adminToken + kb.Enter)
	b.sees("that needs force")
	assert.EqualValues(t, 1, tabletest.Info(t, dir).Version)
	b.click("Force")
	b.confirm("Publish")
	b.sees("Published as version 2")
}

func TestPublishRollBackAndHold(t *testing.T) {
	st := inMinIO(t)
	write(t, st, 10, "good", false)
	small := write(t, st, 2, "bad", true)
	b := openTab(t, serve(t, server.Config{Tables: named(st)}).url+"/#/items/history", "status of 401", "status of 409")
	tableIs := func(version int64, text string, held bool) {
		t.Helper()
		info := tabletest.Info(t, st)
		assert.Equal(t, []any{version, held}, []any{info.Version, info.Held})
		assert.Equal(t, text, tabletest.ReadAll[tabletest.Item](t, st, "")[0].Text)
	}

	b.click("Compare")
	b.sees("10 → 2", "it would leave 2 rows of 10")
	assert.Equal(t, "#/items/history?to="+small.WriteID, await[string](b, "location.hash"))
	b.click("List the keys")
	b.sees("removed", "changed")

	b.click("Publish")
	b.sees("Its 2 rows will replace all the rows of items")
	b.click("Admin token")
	b.press("wrong" + kb.Enter)
	b.sees("That is not the admin token")
	b.press(adminToken + kb.Enter)
	b.sees("that needs force")
	b.click("Force")
	b.confirm("Cancel")
	tableIs(1, "good", false)

	b.click("Publish")
	b.click("Publish")
	b.click("Force")
	tableIs(1, "good", false)
	b.confirm("Publish")
	b.sees("Published as version 2", "Nothing is staged", "Versions 1 to 2")
	tableIs(2, "bad", false)

	b.click("Roll back")
	b.sees("Roll items back to version 1?")
	b.press(kb.Enter) // the keyboard starts on Cancel
	b.awaitNoDialog()
	b.click("Hold")
	b.press(kb.Escape)
	b.awaitNoDialog()
	tableIs(2, "bad", false)

	b.click("Roll back")
	b.click("Also hold")
	b.confirm("Roll back")
	b.sees("Version 3 of items restores version 1")
	tableIs(3, "good", true)
	b.click("Release")
	b.confirm("Release")
	tableIs(4, "good", false)

	b.sees("Versions 1 to 4")
	b.click("Restore")
	write(t, st, 10, "a fix that lands meanwhile", false)
	b.click("Roll back")
	b.sees("Nothing was changed", "the rollback is from version 4")
	tableIs(5, "a fix that lands meanwhile", false)
	assert.NotContains(t, await[string](b, "location.href"), adminToken)
}

func TestWarmAndClean(t *testing.T) {
	st := inMinIO(t)
	redis, cache := withRedis(t)
	entriesOf := func(c schema.Commit) int {
		keys, err := redis.Do(t.Context(), "KEYS", "cistern:*/data/"+c.WriteID+"/*")
		require.NoError(t, err)
		return len(keys.([]any))
	}
	_, err := redis.Do(t.Context(), "SET", "another-program", "1")
	require.NoError(t, err)
	first := write(t, st, 2000, "first", false)
	second := write(t, st, 2000, "second", true)
	b := openTab(t, serve(t, server.Config{Tables: named(st), Redis: cache}).url+"/#/items/redis")
	jobsDone := func(n int) { await[bool](b, `document.querySelectorAll("[data-state=done]").length === %d`, n) }
	b.sees("Redis has none of this table's entries")
	b.signIn("Admin token", adminToken)

	b.click("Warm")
	b.confirm("Cancel")
	assert.Zero(t, entriesOf(first))
	b.click("Warm")
	b.confirm("Warm")
	jobsDone(1)
	whole := entriesOf(first)
	assert.Positive(t, whole)

	b.click("History")
	// Until the history is drawn, the button of that name is the Redis page's.
	await[bool](b, `document.querySelector('[aria-label="Warm %s"]') !== null`, second.WriteID)
	b.click("Warm")
	b.confirm("Warm")
	jobsDone(2)
	assert.Positive(t, entriesOf(second))
	b.click("History")
	b.click("Publish")
	b.confirm("Publish")

	b.click("Redis")
	b.do(chromedp.Focus(chromedp.CSS(".chart")))
	b.press(kb.Home)
	b.sees("Last read 0 s to 10 s ago")
	b.click("Clean")
	b.click("All of them")
	b.confirm("Cancel")
	assert.Equal(t, whole, entriesOf(first))
	b.click("Clean")
	b.confirm("Remove")
	jobsDone(3)
	assert.Zero(t, entriesOf(first))
	assert.Positive(t, entriesOf(second))

	b.click("Clean")
	b.click("All of them")
	b.confirm("Remove")
	jobsDone(4)
	keys, err := redis.Do(t.Context(), "KEYS", "*")
	require.NoError(t, err)
	assert.Equal(t, []any{"another-program"}, keys)
}

func TestCleanOffersOnlyWhatWillGo(t *testing.T) {
	st := inMinIO(t)
	redis, cache := withRedis(t)
	write(t, st, 2000, "first", false)
	_, err := redis.Do(t.Context(), "SET", "cistern:data/0-collected/0-a.cst:0:1", "x")
	require.NoError(t, err)
	tables := append(named(st), server.TableConfig{Name: "pinned", Store: st, Version: "1"})
	b := openTab(t, serve(t, server.Config{Tables: tables, Redis: cache}).url+"/#/items/redis")
	b.sees("No entry is known to be this table's", "1 entry in Redis with no table's name")
	b.signIn("Admin token", adminToken)
	b.click("Warm")
	b.confirm("Warm")
	await[bool](b, `document.querySelector(".chart") !== null`)

	b.click("Clean")
	b.sees("All of them (0 B)", "which this server serves under another name")
	b.click("All of them")
	b.confirm("Remove")
	b.sees("Removed 0 entries", "that another name serves", "Left 1 entry with no table's name")
}

func TestAnUnknownOutcomeIsShownAsSuch(t *testing.T) {
	dir := tabletest.Dir(t)
	write(t, dir, 2, "a", false)
	spy := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
		if call.Method == "Swap" {
			return errors.New("the reply is lost")
		}
		return apply()
	}}
	site := serve(t, server.Config{Tables: named(spy)})
	b := openTab(t, site.url+"/#/items/history", "status of 502", "net::ERR_")
	b.signIn("Admin token", adminToken)
	b.click("Hold")
	b.click("Hold")
	b.sees("The outcome is unknown", "Look for version 2 with write id 1-")
	b.confirm("Close")

	b.click("Hold")
	site.down.Store(true)
	b.click("Hold")
	b.sees("The outcome is unknown", "Look for it in the history")
}

func TestTokensAndEmptyStatesOnANarrowScreen(t *testing.T) {
	good, unbuilt := tabletest.Dir(t), tabletest.Dir(t)
	write(t, good, 10, "a", false)
	write(t, unbuilt, 10, "a", true)
	site := serve(t, server.Config{ReadToken: readToken, Tables: []server.TableConfig{
		{Name: "good", Store: &tabletest.Spy{Store: good}}, {Name: "unbuilt", Store: unbuilt},
	}})
	b := openTab(t, site.url, "status of 401", "status of 403", "status of 404", "net::ERR_")
	b.do(chromedp.EmulateViewport(360, 700))
	b.sees("This server needs a token")
	b.signIn("Read token", readToken)
	b.sees("serving", "broken")

	b.press("]")
	b.sees("Served version")
	for i, text := range []string{"Served version", "No reads in this window", "Nothing is staged", "Partition sizes", "Give a value", "has no Redis"} {
		b.press(string(rune('1' + i)))
		b.sees(text)
		assert.Equal(t, 360, await[int](b, "document.documentElement.scrollWidth"), text)
	}
	const background = "getComputedStyle(document.body).backgroundColor"
	before := await[string](b, background)
	b.press("t")
	assert.NotEqual(t, before, await[string](b, background))
	b.press("t")

	b.press("]")
	b.sees("This table cannot be opened")
	b.press("3")
	b.sees("Nothing has been committed")
	b.click("Publish")
	b.click("Admin token")
	b.press(readToken + kb.Enter)
	b.sees("That is not the admin token")
	b.press(adminToken + kb.Enter)
	b.sees("Versions 1 to 1", "serving")

	site.down.Store(true)
	b.press("r")
	b.sees("The server cannot be reached")
	site.down.Store(false)
	b.press("r")
	await[bool](b, `!document.querySelector(".unreachable, .outdated, .notice")`)
}

func TestThePageLoadsNothingFromElsewhere(t *testing.T) {
	url := serve(t, server.Config{}).url
	for path, want := range map[string]string{"/": "text/html", "/ui/app.js": "text/javascript", "/ui/lib": "application/json"} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+path, nil)
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Contains(t, response.Header.Get("Content-Type"), want)
		assert.Equal(t, response.StatusCode == http.StatusOK, strings.HasPrefix(response.Header.Get("Content-Security-Policy"), "default-src 'none';"))
	}
}
