package ui_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/tools/server"
)

func TestRowsInRedisAreShownApartAndCleaned(t *testing.T) {
	st := inMinIO(t)
	redis, cache := withRedis(t)
	items := tabletest.Items(3000, "")
	for i := range items {
		items[i].Text = fmt.Sprintf("%0100d", i)
	}
	tabletest.Write(t, st, tabletest.ByID(), items...)
	another := tabletest.Open(t, st, &reader.Options{Shared: cache})
	_, _, err := tabletest.Bind[int64, tabletest.Item](t, another).GetMany(t.Context(), []int64{0, 2000, 4000})
	require.NoError(t, err)
	require.NoError(t, another.Close())

	b := openTab(t, serve(t, server.Config{Tables: named(st), Redis: cache}).url+"/#/items/lookup?key=2000")
	b.sees("Kept row", "Redis: 1 Redis hit", items[1000].Text)
	b.do(chromedp.Reload())
	b.sees("Kept row", "Memory: nothing had to be fetched")

	b.press("6")
	b.sees(") and 3 rows (")
	testenv.RedisDo(t, redis, "ACL", "SETUSER", "default", "-memory")
	b.do(chromedp.Reload())
	b.sees("and 3 rows", "Rows count as 0 bytes")
	b.signIn("Admin token", adminToken)
	b.click("Clean")
	b.click("All of them")
	b.confirm("Remove")
	b.sees("and 3 rows; looked at")
	assert.EqualValues(t, 0, testenv.RedisDo(t, redis, "DBSIZE"))
}
