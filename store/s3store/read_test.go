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
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/store/s3store"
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

// drip is a reply's body that comes in pieces, with a pause before each.
type drip struct {
	ctx        context.Context
	pieceBytes int
	pause      time.Duration
}

func (d drip) Read(p []byte) (int, error) {
	time.Sleep(d.pause)
	return min(len(p), d.pieceBytes), d.ctx.Err()
}

func TestADeadlineAllowsForProgressButNotForATrickle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		read := func(pieceBytes int) (requests int, err error) {
			st := s3store.New(servers.NewAccess("127.0.0.1:1").Client(func(o *s3.Options) {
				o.HTTPClient = smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
					requests++
					return &http.Response{
						StatusCode: http.StatusPartialContent, Header: http.Header{"Content-Range": {"bytes 0-1048575/1048576"}},
						Body: io.NopCloser(drip{r.Context(), pieceBytes, 1500 * time.Millisecond}),
					}, nil
				})
			}), "bucket", "")
			err = st.ReadAt(t.Context(), "object", make([]byte, 1<<20), 0)
			return requests, err
		}
		requests, err := read(16 << 10)
		require.NoError(t, err)
		assert.Equal(t, 1, requests)
		_, err = read(1 << 10)
		require.ErrorContains(t, err, "too slow")
	})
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
			connections.Store(request.RemoteAddr, true)
			if arrived.Add(1) == burst {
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
