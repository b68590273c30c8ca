package ui_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

func serveMap(t *testing.T, nodes, edges store.Store) *site {
	return serve(t, server.Config{
		Tables: []server.TableConfig{{Name: "nodes", Store: nodes}, {Name: "edges", Store: edges}},
		Groups: []server.GroupConfig{{Name: "map", Tables: []string{"nodes", "edges"}}},
		Poll:   10 * time.Millisecond,
	})
}

// awaitLagging returns the table whose row has some words.
func awaitLagging(b *tab, words string) string {
	b.t.Helper()
	return await[string](b, `[...document.querySelectorAll("tr")].find((row) => row.innerText.includes(%q))?.querySelector("a").innerText ?? false`, words)
}

func TestAGroupShowsItsEditionAndWhichTableLags(t *testing.T) {
	const tuesday = "<i>tue</i>"
	nodes, edges := tabletest.Dir(t), tabletest.Dir(t)
	tabletest.WriteEdition(t, "mon", nodes)
	write(t, edges, 10, "no edition", false)
	b := openTab(t, serveMap(t, nodes, edges).url)
	b.sees("Group map", "It serves no edition")
	assert.Equal(t, "edges", awaitLagging(b, "It has no edition"))

	tabletest.WriteEdition(t, "mon", edges)
	tabletest.WriteEdition(t, tuesday, nodes)
	b.sees("Serving edition mon", "ahead")
	assert.Equal(t, "edges", awaitLagging(b, "It lacks "+tuesday))

	b.click("nodes")
	b.sees("Served version", "Serving edition mon", "It lacks "+tuesday)
	tabletest.WriteEdition(t, tuesday, edges)
	b.sees("Serving edition "+tuesday, "in step")

	b.signIn("Admin token", adminToken)
	b.click("History")
	b.click("Roll back")
	b.sees("nodes is in the group map")
	b.confirm("Roll back")
	b.click("Overview")
	b.sees("Serving edition mon")
	assert.Equal(t, "nodes", awaitLagging(b, "It lacks "+tuesday))
}

func TestAnIncrementalRebuildShowsWhatItChanged(t *testing.T) {
	dir := tabletest.Dir(t)
	options := tabletest.ByID()
	options.Incremental = true
	rows := tabletest.Items(900, "same")
	tabletest.Write(t, dir, options, rows...)
	rows = append(rows[3:], tabletest.Item{ID: 1})
	rows[0].Text = "changed"
	rows[1].Text = "changed"
	options.NoPublish = true
	tabletest.Write(t, dir, options, rows...)

	const counts = "1 added, 2 changed, 3 removed"
	b := openTab(t, serve(t, server.Config{Tables: named(dir)}).url+"/#/items/history")
	b.sees(counts, "Written in full: ")
	b.signIn("Admin token", adminToken)
	b.click("Publish")
	b.sees("Its 898 rows will replace")
	b.confirm("Publish")
	b.click("Overview")
	b.sees("Served version", counts)
}
