package s3store_test

import (
	"errors"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/store"
)

func TestNothingIsWrittenToAServerThatIgnoresConditions(t *testing.T) {
	for name, fault := range map[string]servers.Fault{
		"If-None-Match": servers.Ignore("If-None-Match"),
		"If-Match":      servers.Ignore("If-Match"),
		"not implemented": servers.Refuse(http.StatusNotImplemented, "NotImplemented", "").When(func(r *http.Request) bool {
			return r.Header.Get("If-Match") != ""
		}),
	} {
		t.Run(name, func(t *testing.T) {
			bucket, proxy := testenv.FakeS3(t).Proxied(t)
			proxy.Inject(fault.When(func(r *http.Request) bool {
				assert.True(t, r.Method != http.MethodPut || strings.Contains(r.URL.Path, "/table/probe-"), r.URL.Path)
				return true
			}))
			st := storeIn(bucket)
			_, err := tabletest.TryWrite(t.Context(), st, tabletest.ByID(), tabletest.Items(3, "text")...)
			require.ErrorIs(t, err, errors.ErrUnsupported)
			require.ErrorContains(t, err, "does not honour If-")
			assert.Zero(t, proxy.Count(func() { err = st.Swap(t.Context(), "current.json", nil, "") }))
			require.ErrorIs(t, err, store.ErrNotApplied)
			assert.Empty(t, tabletest.Objects(t, st, ""))
		})
	}
}

func TestTheProbeRunsUntilItHasAnAnswerAndThenNoMore(t *testing.T) {
	bucket, proxy := testenv.S3(t).Proxied(t)
	st := storeIn(bucket)
	st.SetPatience(time.Minute, 0)
	proxy.Inject(servers.Refuse(http.StatusForbidden, "AccessDenied", "").Times(1).When(method(http.MethodPut)))
	require.ErrorIs(t, st.Create(t.Context(), "a", strings.NewReader("")), fs.ErrPermission)

	const writes, probeRequests = 8, 4
	assert.Equal(t, writes+probeRequests, proxy.Count(func() {
		var group sync.WaitGroup
		for i := range writes {
			group.Go(func() { assert.NoError(t, st.Create(t.Context(), strconv.Itoa(i), strings.NewReader(""))) })
		}
		group.Wait()
	}))
	assert.Len(t, tabletest.Objects(t, st, ""), writes)
}
