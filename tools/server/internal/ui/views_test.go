package ui_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/tools/server"
	"github.com/cistern/cistern/writer"
)

// byName are the options for rows of a string key and a string.
func byName(t *testing.T) writer.Options {
	return writer.Options{Key: []string{"name"}, Columns: tabletest.Columns(t, "name", "string", "value", "string")}
}

func TestLookUpTakesACommitsWriteID(t *testing.T) {
	dir := tabletest.Dir(t)
	write(t, dir, 100, "kept", false)
	appended := tabletest.Write(t, dir, tabletest.Appending(), tabletest.Items(1, "appended")...)
	deleted, err := admin.Delete(t.Context(), dir, reader.Query{Prefix: reader.Key{int64(4)}})
	require.NoError(t, err)
	site := serve(t, server.Config{Tables: named(dir)})
	b := openTab(t, site.url+"/#/items/lookup?key=2&version="+deleted.WriteID)
	b.sees("In version 3.", "kept")
	b.do(chromedp.Navigate(site.url + "/?#/items/lookup?key=2&version=" + appended.WriteID))
	b.sees("In version 2.", "kept", "get?key=2&version=2'")
}

func TestLookUpAndPartitionsFollowTheServedVersion(t *testing.T) {
	dir := tabletest.Dir(t)
	write(t, dir, 10, "first", false)
	b := openTab(t, serve(t, server.Config{Tables: named(&tabletest.Spy{Store: dir})}).url+"/#/items/lookup?key=2")
	b.sees("first", "Store: ")
	b.press("r")
	b.sees("Memory: nothing had to be fetched")
	write(t, dir, 10, "second", false)
	b.sees("second", "In version 2.")

	b.press("4")
	b.sees("Of version 2.")
	write(t, dir, 777, "third", false)
	b.sees("Of version 3.", "777")
}

func TestASilentServerIsNotShownAsServing(t *testing.T) {
	dir := tabletest.Dir(t)
	write(t, dir, 2, "a", false)
	site := serve(t, server.Config{Tables: named(dir)})
	b := openTab(t, site.url+"/#/items")
	b.sees("serving")
	answer := make(chan struct{})
	site.intercept.Store(new(interceptor(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		select {
		case <-answer:
			server.ServeHTTP(w, r)
		case <-t.Context().Done():
		}
	})))
	b.press("r")
	b.sees("The server is not answering") // while the request is still awaited
	await[bool](b, `!document.querySelector(".status .good")`)
	close(answer)
	await[bool](b, `document.querySelector(".status .good") !== null && !document.querySelector(".unreachable")`)
}

func TestAPinnedTableWhoseReadsFailIsNotGreen(t *testing.T) {
	dir := tabletest.Dir(t)
	write(t, dir, 2, "a", false)
	var failing atomic.Bool
	spy := &tabletest.Spy{Store: dir, Intercept: func(_ tabletest.Call, apply func() error) error {
		if failing.Load() {
			return errors.New("the store is down")
		}
		return apply()
	}}
	site := serve(t, server.Config{Tables: []server.TableConfig{{Name: "items", Store: spy, Version: "1"}}})
	failing.Store(true)
	b := openTab(t, site.url+"/#/items/lookup?key=2", "status of 503")
	b.sees("This cannot be shown")
	b.press("r")
	b.sees("reads failing", "Reads have failed")
}

func TestOneWrongTokenSpoilsNoOther(t *testing.T) {
	dir := tabletest.Dir(t)
	write(t, dir, 2, "a", false)
	config := server.Config{ReadToken: readToken, Tables: []server.TableConfig{{Name: "confidential", Store: dir}}}
	b := openTab(t, serve(t, config).url, "status of 401", "status of 403")
	showsNoName := func() {
		b.click("Tokens")
		b.confirm("Forget both")
		b.sees("This server needs a token")
		assert.NotContains(t, await[string](b, "document.documentElement.textContent"), "confidential")
	}
	b.signIn("Read token", "wrong")
	b.signIn("Admin token", adminToken)
	b.sees("confidential")
	showsNoName()

	b.signIn("Admin token", readToken) // where it reads, but changes nothing
	b.click("confidential")
	b.click("History")
	b.click("Hold")
	b.click("Hold")
	b.sees("That is not the admin token")
	b.press("wrong" + kb.Enter)
	b.sees("That is not the admin token")
	b.confirm("Cancel")
	assert.Equal(t, readToken, await[string](b, `sessionStorage.getItem("cistern-admin-token") || "erased"`))
	showsNoName()
}

func TestTheKeyboardStaysWhereItWas(t *testing.T) {
	dir := tabletest.Dir(t)
	write(t, dir, 1, "a", false)
	_, b := openHistory(t, dir)
	redraw := func() {
		await[bool](b, `(window.drawn = document.activeElement) !== null`)
		b.press("r")
		await[bool](b, `!drawn.isConnected`)
	}
	b.click("Hold")
	b.confirm("Hold")
	await[bool](b, `document.activeElement.innerText === "Release…"`)

	b.do(chromedp.EmulateViewport(660, 700)) // too narrow for the list, which then takes the keyboard to scroll
	await[bool](b, `(document.querySelector(".scroll").focus(), document.activeElement.matches(".scroll"))`)
	redraw()
	b.awaitFocus(".scroll")

	b.press("4")
	await[bool](b, `(document.querySelectorAll("a.key")[1]?.focus(), document.activeElement.matches("a.key"))`)
	redraw()
	b.awaitFocus("td:last-child a.key") // the first key's link is the same
}

func TestLongKeysShowWhereTheyDiffer(t *testing.T) {
	dir, filler := tabletest.Dir(t), strings.Repeat("tenant/region/", 6)
	var rows [][]any
	for i := range 6 {
		rows = append(rows, []any{fmt.Sprint(filler, i/2, filler, i%2, filler), "a"})
	}
	options := byName(t)
	options.NoPublish = true
	tabletest.Write(t, dir, byName(t), []any{"short", "a"})
	staged := tabletest.Write(t, dir, options, rows...)
	b := openTab(t, serve(t, server.Config{Tables: named(dir)}).url+"/#/items/history?to="+staged.WriteID)
	b.click("List the keys")
	b.sees("removed")
	shown := await[[]string](b, `[...document.querySelectorAll("a.key")].map((link) => link.innerText)`)
	for _, key := range shown {
		assert.LessOrEqual(t, len([]rune(key)), 64)
	}
	slices.Sort(shown)
	assert.Len(t, slices.Compact(shown), 7)
}

func TestTheLargestPartitionMayBeInAnyLayer(t *testing.T) {
	dir := tabletest.Dir(t)
	options := tabletest.ByID()
	options.Partitions = 8
	tabletest.Write(t, dir, options, tabletest.Items(8000, "spread")...)
	options = tabletest.Appending()
	options.Partitions = 1
	tabletest.Write(t, dir, options, tabletest.Items(2345, "lumped")...)
	b := openTab(t, serve(t, server.Config{Tables: named(dir)}).url+"/#/items/partitions")
	assert.Contains(t, await[string](b, `document.querySelector("tbody tr")?.innerText`), "2,345")
	b.sees("in this one")
}

func TestTheFormKeepsAKeysLineEnds(t *testing.T) {
	dir := tabletest.Dir(t)
	const key = "\na\r\n↵b"
	tabletest.Write(t, dir, byName(t), []any{key, "the original"}, []any{key + "!", "the edited"}, []any{"a↵b", "another row"})
	b := openTab(t, serve(t, server.Config{Tables: named(dir)}).url+"/#/items/lookup?key="+url.QueryEscape(key))
	b.sees("the original")
	b.do(chromedp.Focus(chromedp.CSS("#key-0")))
	b.press(strings.Repeat(kb.ArrowRight, len(key)))
	b.press("!" + kb.Enter)
	b.sees("the edited")
}
