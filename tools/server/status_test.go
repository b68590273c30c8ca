package server_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/tools/server"
)

func TestATableWhoseStoreStallsIsStale(t *testing.T) {
	dir := items(t, 3, "a")
	synctest.Test(t, func(t *testing.T) {
		var stalled atomic.Bool
		resume := make(chan struct{})
		s, err := server.New(t.Context(), serving(&tabletest.Spy{Store: dir, Intercept: func(_ tabletest.Call, apply func() error) error {
			if stalled.Load() {
				<-resume
			}
			return apply()
		}}))
		require.NoError(t, err)
		stateAfter := func(wait time.Duration) string {
			time.Sleep(wait)
			recorded := httptest.NewRecorder()
			s.ServeHTTP(recorded, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/tables/items", nil))
			return decoded[struct{ State string }](t, reply{body: recorded.Body.String()}).State
		}
		assert.Equal(t, "serving", stateAfter(time.Minute))
		stalled.Store(true)
		assert.Equal(t, "stale", stateAfter(15*time.Second))
		close(resume)
		assert.Equal(t, "serving", stateAfter(5*time.Second))
		require.NoError(t, s.Close())
	})
}
