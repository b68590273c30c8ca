package server_test

import (
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/tools/server"
)

func (s *running) awaitReady(t *testing.T) {
	t.Helper()
	require.Eventually(t, func() bool { return s.call(t, "GET /readyz", "").status == http.StatusOK }, patience, time.Millisecond)
}

func TestReadinessWaitsForTheFirstMirrorOnly(t *testing.T) {
	dir := items(t, 3, "a")
	var downloads sync.RWMutex
	config := serving(&tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
		if strings.HasSuffix(call.Name, ".cst") {
			downloads.RLock()
			defer downloads.RUnlock()
		}
		return apply()
	}})
	config.Poll = time.Millisecond
	config.Tables[0].MirrorDir = t.TempDir()
	config.Tables[0].WaitForMirror = true
	downloads.Lock()
	s := start(t, config)
	r := s.call(t, "GET /readyz", "")
	downloads.Unlock()
	r.refused(t, http.StatusServiceUnavailable, "unavailable", "a mirror is not complete")
	s.awaitReady(t)

	downloads.Lock()
	defer downloads.Unlock()
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "b")...)
	s.awaitVersion(t, "items", 2)
	assert.Contains(t, s.call(t, "GET /tables/items", "").body, `"mirrored_files":0`)
	assert.Equal(t, http.StatusOK, s.call(t, "GET /readyz", "").status)
}

// getInProcess is for a synctest, which can have no network.
func getInProcess(t *testing.T, s *server.Server, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost"+path, nil))
	return w
}

var rowsAge = regexp.MustCompile(`cistern_table_rows_age_seconds\{table="items"\} (\S+)`)

// ageInHours is for a synctest, in which nothing takes any time.
func ageInHours(t *testing.T, s *server.Server) float64 {
	t.Helper()
	synctest.Wait()
	match := rowsAge.FindStringSubmatch(getInProcess(t, s, "/metrics").Body.String())
	require.NotNil(t, match)
	seconds, err := strconv.ParseFloat(match[1], 64)
	require.NoError(t, err)
	return math.Round(seconds / time.Hour.Seconds())
}

func TestOnlyNewRowsMakeATableYoung(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		dir := items(t, 100, "a")
		config := serving(dir)
		config.Poll = 10 * time.Minute
		watching, err := server.New(ctx, config)
		require.NoError(t, err)
		defer watching.Close()
		must := func(_ any, err error) { require.NoError(t, err) }
		// anHourLater checks a server that has seen every commit, and one that has just started.
		anHourLater := func(age, ageAfterRestart float64) {
			t.Helper()
			time.Sleep(time.Hour)
			restarted, err := server.New(ctx, config)
			require.NoError(t, err)
			defer restarted.Close()
			assert.Equal(t, []float64{age, ageAfterRestart}, []float64{ageInHours(t, watching), ageInHours(t, restarted)})
		}
		anHourLater(1, 1)
		tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(100, "b")...)
		anHourLater(1, 1)
		must(admin.Rollback(ctx, dir, &admin.RollbackOptions{From: 2}))
		anHourLater(3, 3)
		tabletest.Write(t, dir, tabletest.Appending(), tabletest.Items(1, "c")...)
		anHourLater(1, 1)
		must(admin.SetHold(ctx, dir, true))
		must(admin.SetHold(ctx, dir, false))
		anHourLater(2, 2)
		must(admin.Delete(ctx, dir, reader.Query{Prefix: reader.Key{2}}))
		anHourLater(3, 3)
		tabletest.CollectAlone(t, dir)
		anHourLater(4, 4)
		must(admin.Compact(ctx, dir, &admin.CompactOptions{Full: true}))
		tabletest.CollectAlone(t, dir)
		anHourLater(5, 1) // only the compaction is left to go by
		tabletest.CollectAlone(t, dir)
		anHourLater(6, 2)
		must(admin.Delete(ctx, dir, reader.Query{Prefix: reader.Key{4}}))
		tabletest.CollectAlone(t, dir)
		anHourLater(7, 3)
		must(admin.Compact(ctx, dir, &admin.CompactOptions{Full: true}))
		anHourLater(8, 2) // the delete is the oldest commit
		must(admin.Delete(ctx, dir, reader.Query{Prefix: reader.Key{6}}))
		must(admin.Compact(ctx, dir, &admin.CompactOptions{Full: true}))
		tabletest.CollectAlone(t, dir)
		anHourLater(9, 1)
		incremental := tabletest.ByID()
		incremental.Incremental = true
		tabletest.Write(t, dir, incremental, tabletest.ReadAll[tabletest.Item](t, dir, "")...)
		anHourLater(1, 1)
	})
}
