package s3store_test

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/store"
)

var slowDown = servers.Refuse(http.StatusServiceUnavailable, "SlowDown", "")

func TestReadsOutlastPassingFaultsAndNameLastingOnes(t *testing.T) {
	for _, test := range []struct {
		name    string
		fault   servers.Fault
		message string
	}{
		{"500", servers.Refuse(http.StatusInternalServerError, "InternalError", ""), "HTTP 500 InternalError"},
		{"503", slowDown, "throttling"},
		{"429", servers.Refuse(http.StatusTooManyRequests, "TooManyRequests", ""), "HTTP 429"},
		{"lost reply", servers.LoseReply(), "no reply from the server"},
		{"cut body", servers.CutBody(), "cut off"},
		{"stall", servers.Stall(), "silent or too slow"},
		{"stalled body", servers.StallBody(), "silent or too slow"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, testenv.S3(t))
			r.SetPatience(50*time.Millisecond, time.Minute)
			r.Inject(test.fault.Times(2))
			require.NoError(t, r.read(t))
			r.Inject(test.fault.Times(2))
			data, _, err := r.Load(t.Context(), "object")
			require.NoError(t, err)
			assert.Equal(t, r.data, data)

			r.SetPatience(time.Minute, 0)
			if test.message == "silent or too slow" {
				r.SetPatience(50*time.Millisecond, 0)
			}
			r.Inject(test.fault)
			err = r.read(t)
			require.ErrorContains(t, err, r.bucket.URL("table/object")+": gave up after 3 attempts")
			require.ErrorContains(t, err, test.message)
			for _, mistaken := range []error{fs.ErrNotExist, io.ErrUnexpectedEOF, context.Canceled, context.DeadlineExceeded} {
				require.NotErrorIs(t, err, mistaken)
			}
		})
	}
}

// The SDK's own retries stop for good after 100 throttled requests.
func TestLongThrottlingIsOutlasted(t *testing.T) {
	r := newRig(t, testenv.S3(t))
	r.Inject(slowDown.Times(400))
	var group sync.WaitGroup
	for range 80 {
		group.Go(func() { assert.NoError(t, r.read(t)) })
	}
	group.Wait()
}

func TestACancelledReadStopsAndSaysWhatHeldItUp(t *testing.T) {
	r := newRig(t, testenv.S3(t))
	ctx, cancel := context.WithCancel(t.Context())
	var requests atomic.Int64
	r.Inject(func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
		if requests.Add(1) == 1 {
			slowDown(w, request, forward)
			return
		}
		cancel()
		servers.Stall()(w, request, forward)
	})
	err := r.ReadAt(ctx, "object", make([]byte, 1), 0)
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorContains(t, err, "throttling")
}

// drip sends a reply's body in pieces, with a pause before each.
func drip(pieceBytes int, pause time.Duration) servers.Fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		var rest []byte
		servers.EditReply(func(reply *httptest.ResponseRecorder) {
			rest = reply.Body.Next(reply.Body.Len())
		})(w, r, forward)
		for ; len(rest) > 0 && r.Context().Err() == nil; rest = rest[min(pieceBytes, len(rest)):] {
			_ = http.NewResponseController(w).Flush()
			time.Sleep(pause)
			_, _ = w.Write(rest[:min(pieceBytes, len(rest))])
		}
	}
}

func TestADeadlineAllowsForProgressButNotForATrickle(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.S3(t))
	r.SetPatience(2*time.Second, 0)
	r.Inject(drip(16<<10, 400*time.Millisecond))
	assert.Equal(t, 1, r.Count(func() {
		_, _, err := r.Load(t.Context(), "object")
		assert.NoError(t, err)
	}))

	r.SetPatience(50*time.Millisecond, 0)
	r.Inject(drip(1, time.Millisecond))
	require.ErrorContains(t, r.read(t), "too slow")
}

func TestAServerThatIgnoresRangeIsRefusedAtItsHeaders(t *testing.T) {
	r := newRig(t, testenv.FakeS3(t))
	// The body never ends, so a store that downloaded it would not return this error.
	r.Inject(func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
		request.Header.Del("Range")
		servers.StallBody()(w, request, forward)
	})
	for _, offset := range []int64{0, 1000} {
		assert.Equal(t, 1, r.Count(func() {
			assert.ErrorContains(t, r.ReadAt(t.Context(), "object", make([]byte, 10), offset), "ignored the Range header")
		}))
	}

	r.Inject(servers.Ignore("Range"))
	whole := make([]byte, len(r.data))
	require.NoError(t, r.ReadAt(t.Context(), "object", whole, 0))
	assert.Equal(t, r.data, whole)
}

func withHeader(name, value string) servers.Fault {
	return servers.EditReply(func(reply *httptest.ResponseRecorder) { reply.Header().Set(name, value) })
}

func TestAReplyWithOtherBytesIsRefused(t *testing.T) {
	r := newRig(t, testenv.S3(t))
	for _, fault := range []servers.Fault{
		withHeader("Content-Range", "bytes 0-65535/102400"),
		withHeader("Content-Range", "bytes 1000-2000/102400"),
		withHeader("Content-Range", "nonsense"),
		withHeader("Content-Length", "65537"),
	} {
		r.Inject(fault)
		err := r.read(t)
		require.ErrorContains(t, err, "answered a request for bytes 1000-66535 with")
		require.NotErrorIs(t, err, io.ErrUnexpectedEOF)
	}
}

func TestLoadRefusesAnObjectPastItsLimit(t *testing.T) {
	r := newRig(t, testenv.S3(t))
	r.Inject(withHeader("Content-Length", strconv.Itoa(store.MaxLoadBytes+1)))
	_, _, err := r.Load(t.Context(), "object")
	require.ErrorContains(t, err, "past the limit")
}

func TestBurstsReuseTheirConnections(t *testing.T) {
	const burst = 64
	r := newRig(t, testenv.FakeS3(t))
	var connections sync.Map
	for range 5 {
		var arrived atomic.Int64
		all := make(chan struct{})
		r.Inject(func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
			if connections.Store(request.RemoteAddr, true); arrived.Add(1) == burst {
				close(all)
			}
			<-all
			forward.ServeHTTP(w, request)
		})
		var group sync.WaitGroup
		for range burst {
			group.Go(func() { assert.NoError(t, r.read(t)) })
		}
		group.Wait()
	}
	opened := 0
	for range connections.Range {
		opened++
	}
	assert.Less(t, opened, 2*burst)
}
