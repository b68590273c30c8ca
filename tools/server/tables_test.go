package server_test

import (
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

const patience = 30 * time.Second

type description struct {
	schema.Info
	Name, State string
	Problem     wire.Error
}

func items(t testing.TB, n int, text string) store.Dir {
	t.Helper()
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(n, text)...)
	return dir
}

func (s *running) awaitVersion(t testing.TB, table string, version int64) {
	t.Helper()
	require.Eventually(t, func() bool {
		return decoded[description](t, s.call(t, "GET /tables/"+table, "")).Version == version
	}, patience, time.Millisecond)
}

func (s *running) awaitState(t testing.TB, table, state string) {
	t.Helper()
	require.Eventually(t, func() bool {
		return decoded[description](t, s.call(t, "GET /tables/"+table, "")).State == state
	}, patience, time.Millisecond)
}

func TestBrokenTablesStopNoOthersAndAreTriedAgain(t *testing.T) {
	good, late, damaged := items(t, 3, "a"), tabletest.Dir(t), items(t, 3, "a")
	pointer := tabletest.Path(t, damaged, "current.json")
	whole := tabletest.ReadFile(t, pointer)
	require.NoError(t, os.WriteFile(pointer, []byte("{"), 0o600))
	s := start(t, server.Config{Poll: time.Millisecond, Tables: []server.TableConfig{
		{Name: "good", Store: good}, {Name: "late", Store: late}, {Name: "damaged", Store: damaged},
	}})

	listed := decoded[struct{ Tables []description }](t, s.call(t, "GET /tables", "")).Tables
	require.Len(t, listed, 3)
	assert.Equal(t, []string{"serving", "broken", "broken"}, []string{listed[0].State, listed[1].State, listed[2].State})
	assert.EqualValues(t, 3, listed[0].Rows)
	assert.EqualValues(t, "no_table", listed[1].Problem.Code)
	assert.Contains(t, decoded[description](t, s.call(t, "GET /tables/damaged", "")).Problem.Message, "current.json")
	assert.Equal(t, http.StatusOK, s.call(t, "GET /readyz", "").status)
	s.call(t, "GET /tables/other", "").refused(t, http.StatusNotFound, "no_table", `"other"`)

	tabletest.Write(t, late, tabletest.ByID(), tabletest.Items(1, "a")...)
	require.NoError(t, os.WriteFile(pointer, whole, 0o600))
	s.awaitVersion(t, "late", 1)
	s.awaitVersion(t, "damaged", 1)

	tabletest.Write(t, good, tabletest.ByID(), tabletest.Items(4, "b")...)
	s.awaitVersion(t, "good", 2)
	old := s.call(t, "GET /tables/good?version=1", "")
	assert.Equal(t, "1", old.header.Get("Cistern-Version"))
	assert.Equal(t, []string{"id"}, decoded[description](t, old).Key)
	s.call(t, "GET /tables/good?version=3", "").refused(t, http.StatusNotFound, "no_version", "3")
}
