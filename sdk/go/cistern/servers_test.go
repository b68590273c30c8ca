package cistern_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

type item = tabletest.Item

// node is a server with one table, t, and counts of what it is asked and what it asks.
type node struct {
	*server.Server
	listening    *httptest.Server
	posts, reads atomic.Int64
	// tamper, if set, stands between each POST and the server.
	tamper atomic.Pointer[func(http.ResponseWriter, *http.Request)]
}

func newNode(t *testing.T, st store.Store, config server.Config) *node {
	n := new(node)
	spy := &tabletest.Spy{Store: st, Intercept: func(call tabletest.Call, apply func() error) error {
		if strings.HasSuffix(call.Name, ".cst") {
			n.reads.Add(1)
		}
		return apply()
	}}
	config.Tables, config.Poll = []server.TableConfig{{Name: "t", Store: spy}}, time.Hour
	var err error
	n.Server, err = server.New(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, n.Close()) })
	require.NoError(t, n.WaitReady(t.Context()))
	return n
}

func (n *node) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		n.posts.Add(1)
		if n.tamper.Load() != nil {
			(*n.tamper.Load())(w, r)
			return
		}
	}
	n.Server.ServeHTTP(w, r)
}

func (n *node) listen(t *testing.T) *node {
	n.listening = httptest.NewServer(n)
	t.Cleanup(n.listening.Close)
	return n
}

func (n *node) url() string { return n.listening.URL + "/tables/t" }

func (n *node) kill() {
	_ = n.listening.Config.Close()
	n.listening.Close()
}

type fleet []*node

func newFleet(t *testing.T, st store.Store, servers int) (f fleet) {
	for range servers {
		f = append(f, newNode(t, st, server.Config{}).listen(t))
	}
	return f
}

func (f fleet) open(t *testing.T, options reader.Options) (*reader.Table, *reader.Rows[int64, item]) {
	all := cistern.Options{Reader: options}
	all.Reader.Poll = -1
	for _, n := range f[1:] {
		all.Servers = append(all.Servers, n.listening.URL)
	}
	table, err := cistern.Open(t.Context(), f[0].url(), &all)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, table.Close()) })
	return table, tabletest.Bind[int64, item](t, table)
}

func (f fleet) reads() (n int64) {
	for _, node := range f {
		n += node.reads.Load()
	}
	return n
}

// spread writes Items, whose ids are even, in enough files for every server of a fleet to own some.
func spread(t *testing.T, st store.Store, items []item) schema.Commit {
	options := tabletest.ByID()
	options.BlockSize, options.Partitions, options.Partitioner, options.Memory = 512, 48, schema.Hash, 1<<20
	return tabletest.Write(t, st, options, items...)
}

func idsOf(items []item) []int64 {
	ids := make([]int64, len(items))
	for i := range items {
		ids[i] = items[i].ID
	}
	return ids
}

func numbered(n int, text string) []item {
	items := tabletest.Items(n, text)
	for i := range items {
		items[i].Text += strings.Repeat(string(rune('a'+i%26)), i%40) + time.Duration(i).String()
	}
	return items
}
