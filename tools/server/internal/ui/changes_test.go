package ui_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

// openHistory serves a table, and signs in on its History tab.
func openHistory(t *testing.T, st store.Store, expected ...string) (*site, *tab) {
	site := serve(t, server.Config{Tables: named(st)})
	b := openTab(t, site.url+"/#/items/history", expected...)
	b.signIn("Admin token", adminToken)
	return site, b
}

func setHold(t *testing.T, st store.Store, held bool) {
	_, err := admin.SetHold(t.Context(), st, held)
	require.NoError(t, err)
}

func appendRow(t *testing.T, st store.Store, text string) {
	tabletest.Write(t, st, tabletest.Appending(), tabletest.Items(1, text)...)
}

func TestPublishingWhatWasRolledBackSaysThatNothingChanged(t *testing.T) {
	dir := tabletest.Dir(t)
	write(t, dir, 2, "good", false)
	bad := write(t, dir, 2, "bad", true)
	_, b := openHistory(t, dir)
	b.click("Publish")
	_, err := admin.Publish(t.Context(), dir, bad.WriteID, nil)
	require.NoError(t, err)
	_, err = admin.Rollback(t.Context(), dir, nil)
	require.NoError(t, err)
	b.confirm("Publish")
	assert.Equal(t, "Nothing changed. It was already published, as version 2. items serves version 3 (rollback to 1).",
		await[string](b, `document.querySelector(".toast.warn > div")?.innerText`))
}

func TestDiscardingDropsOnlyWhatWasShown(t *testing.T) {
	dir := tabletest.Dir(t)
	write(t, dir, 100, "first", false)
	write(t, dir, 100, "staged", true)
	appendRow(t, dir, "shown")
	_, b := openHistory(t, dir, "status of 409")
	b.click("Publish")
	b.click("Publish")
	b.click("Discard newer rows")
	appendRow(t, dir, "not shown")
	b.click("Publish")
	b.sees("Nothing was changed", "version 3, append of 1 row", "version 2, append of 1 row")
	assert.Equal(t, "not shown", tabletest.ReadAll[tabletest.Item](t, dir, "")[0].Text)
	await[bool](b, `!document.querySelector("[name=discard_newer]").checked`)
	b.click("Discard newer rows")
	b.confirm("Publish")
	b.sees("Published as version", "It dropped every change of rows after version 1", "version 3, append of 1 row")
}

func TestADialogDoesNotUndoAHoldOrAReleaseThatItNeverShowed(t *testing.T) {
	dir := tabletest.Dir(t)
	write(t, dir, 2, "good", false)
	write(t, dir, 2, "bad", false)
	setHold(t, dir, true)
	_, b := openHistory(t, dir, "status of 409")
	b.click("Release")
	setHold(t, dir, false)
	setHold(t, dir, true)
	b.click("Release")
	b.sees("Nothing was changed", "version 5 has held the table since")
	b.confirm("Close")

	b.sees("Versions 1 to 5")
	b.click("Roll back")
	b.sees("The table stays held")
	setHold(t, dir, false)
	b.click("Roll back")
	b.sees("Nothing was changed", "version 6 has released the table since")
	assert.EqualValues(t, 6, tabletest.Info(t, dir).Version)
}

func TestAChangeThroughAPinnedNameNamesTheTablesThatItMoves(t *testing.T) {
	dir, copied := tabletest.Dir(t), store.Dir(t.TempDir())
	write(t, dir, 2, "good", false)
	write(t, dir, 2, "bad", false)
	require.NoError(t, os.CopyFS(string(copied), os.DirFS(string(dir))))
	b := openTab(t, serve(t, server.Config{Tables: []server.TableConfig{
		{Name: "frozen", Store: dir, Version: "2"}, {Name: "live", Store: dir + "/."}, {Name: "copy", Store: copied}, {Name: "alias", Store: dir},
	}}).url+"/#/frozen/history")
	b.click("Roll back")
	b.sees("This changes the live table, though frozen is pinned", "It applies to live, alias on this server")
}

func TestALostReplyIsNeverCalledAFailure(t *testing.T) {
	dir := tabletest.Dir(t)
	write(t, dir, 2, "good", false)
	write(t, dir, 2, "bad", false)
	site, b := openHistory(t, dir, "status of 502", "status of 409", "net::ERR_")
	landed, lose := make(chan struct{}), make(chan struct{})
	var first sync.Once
	// The browser sends the request again by itself, since the connection has been used before.
	site.intercept.Store(new(interceptor(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPost {
			first.Do(func() {
				server.ServeHTTP(httptest.NewRecorder(), r)
				close(landed)
				select {
				case <-lose:
				case <-t.Context().Done():
				}
				panic(http.ErrAbortHandler)
			})
		}
		server.ServeHTTP(w, r)
	})))
	b.click("Roll back")
	b.click("Roll back")
	<-landed
	await[bool](b, `Boolean(location.hash = "#/items/overview")`)
	b.awaitNoDialog()
	b.sees("Still waiting for the server")
	close(lose)
	b.sees("Roll items back to version 1", "The outcome is unknown")
	assert.NotRegexp(t, "failed|Nothing was changed|Still waiting", await[string](b, `document.querySelector(".toasts").innerText`))
	assert.EqualValues(t, 3, tabletest.Info(t, dir).Version)
}

func TestADialogThatWaitsSaysSoAndCanBeLeft(t *testing.T) {
	dir := tabletest.Dir(t)
	write(t, dir, 2, "a", false)
	_, b := openHistory(t, &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
		if call.Method == "Create" {
			<-t.Context().Done()
		}
		return apply()
	}})
	b.click("Hold")
	b.click("Hold")
	b.sees("Waiting for the server")
	b.click("Stop waiting")
	b.sees("The outcome is unknown", "You stopped waiting")
	b.confirm("Close")

	b.click("Hold")
	b.click("Hold")
	b.press(kb.Escape)
	b.click("Stop waiting")
	b.sees("The outcome is unknown")
}

func TestADamagedTableCanBeComparedAndReplaced(t *testing.T) {
	dir := tabletest.DirToDamage(t)
	write(t, dir, 100, "a", false)
	mended := write(t, dir, 52, "mended", true) // only a count of the keys can tell that this is over half
	tabletest.Write(t, dir, tabletest.Appending(), tabletest.Items(10, "b")...)
	for _, path := range tabletest.Objects(t, dir, "data/") {
		if strings.HasSuffix(path, ".cst") && !strings.Contains(path, mended.WriteID) {
			require.NoError(t, os.Truncate(tabletest.Path(t, dir, path), 10))
		}
	}
	_, b := openHistory(t, dir, "status of 409", "status of 500")
	b.click("Compare")
	b.sees("110 → 52", "Not checked", "whether it has under half the rows")
	b.click("List the keys")
	b.sees("The comparison stopped at damage")
	b.click("Publish")
	b.click("Publish")
	b.click("Discard newer rows")
	b.click("Publish")
	b.click("Force")
	b.click("Discard newer rows")
	b.confirm("Publish")
	b.sees("Published as version 3")
}

func TestANewTablesFirstWriteCanBeCompared(t *testing.T) {
	dir := tabletest.Dir(t)
	write(t, dir, 3, "a", true)
	_, b := openHistory(t, dir, "status of 404")
	b.click("Compare")
	b.sees("nothing committed → staged write", "0 → 3")
	b.click("List the keys")
	await[bool](b, `document.querySelectorAll(".tall tbody tr").length === 3`)
}
