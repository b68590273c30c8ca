package ui_test

import (
	"context"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/tools/server"
)

func TestATokenSeesOnlyItsTablesAndFollowsAReload(t *testing.T) {
	const secret = "the-secret-of-one-team"
	dir := tabletest.Dir(t)
	write(t, dir, 2, "a", false)
	st := &tabletest.Spy{Store: dir}
	tables := []server.TableConfig{{Name: "ours", Store: st}, {Name: "confidential", Store: st}, {Name: "granted-later", Store: st}}
	reading := func(names ...string) []server.TokenConfig {
		return []server.TokenConfig{{Name: "team", Secret: secret, Tables: names}}
	}
	_, redis := withRedis(t)
	s, err := server.New(t.Context(), server.Config{Tables: tables, Tokens: reading("ours"), Redis: redis, Reload: func(context.Context) (server.Settings, error) {
		return server.Settings{Tables: tables, Tokens: reading("ours", "granted-later")}, nil
	}})
	require.NoError(t, err)
	listening := httptest.NewServer(s)
	t.Cleanup(func() {
		listening.Close()
		require.NoError(t, s.Close())
	})

	b := openTab(t, listening.URL, "status of 401")
	b.signIn("Read token", secret)
	b.sees("ours")
	_, err = s.Reload(t.Context())
	require.NoError(t, err)
	b.sees("granted-later")
	b.click("ours")
	b.sees("Served version", "Swaps")
	assert.NotRegexp(t, "confidential|for all tables|undefined|NaN", await[string](b, "document.documentElement.textContent"))
	b.click("Redis")
	b.sees("This token cannot look into Redis")
}
