package readtest_test

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	client "github.com/cistern/cistern/internal/remote"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

// onServers starts a server on each way to one table, and returns what cistern.Open would read them through.
func onServers(t *testing.T, stores ...store.Store) store.Store {
	var urls []string
	for _, st := range stores {
		s, err := server.New(t.Context(), server.Config{Tables: []server.TableConfig{{Name: "t", Store: st}}, Poll: time.Hour})
		require.NoError(t, err)
		listening := httptest.NewServer(s)
		t.Cleanup(func() {
			listening.Close()
			require.NoError(t, s.Close())
		})
		require.NoError(t, s.WaitReady(t.Context()))
		urls = append(urls, listening.URL)
	}
	st, err := client.New(urls[0]+"/tables/t", urls, "", nil)
	require.NoError(t, err)
	return st
}
