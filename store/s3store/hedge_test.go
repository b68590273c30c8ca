package s3store_test

import (
	"context"
	"io"
	"net/http"
	"strings"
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
	"github.com/cistern/cistern/store/s3store"
)

func TestAHedgeAnswersForAGetThatHangs(t *testing.T) {
	r := newRig(t, testenv.S3(t))
	r.SetPatience(time.Hour, 0)
	for range 200 {
		require.NoError(t, r.read(t))
	}
	r.Inject(servers.Stall().Times(1))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	piece := make([]byte, 10)
	require.NoError(t, r.ReadAt(ctx, "object", piece, 0))
	assert.Equal(t, r.data[:10], piece)
}

// timedServer stands in for the network under synctest, whose clock makes every wait exact.
type timedServer struct {
	*s3store.Store
	wait           func(request int64) time.Duration // requests count from 1 in each burst
	requests, open atomic.Int64
}

type countedBody struct {
	io.Reader
	open *atomic.Int64
}

func (b countedBody) Close() error {
	b.open.Add(-1)
	return nil
}

func newTimedServer() *timedServer {
	server := new(timedServer)
	server.Store = s3store.New(servers.NewAccess("127.0.0.1:1").Client(func(o *s3.Options) {
		o.HTTPClient = smithyhttp.ClientDoFunc(server.do)
	}), "bucket", "")
	return server
}

func (s *timedServer) do(r *http.Request) (*http.Response, error) {
	select {
	case <-time.After(s.wait(s.requests.Add(1))):
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	s.open.Add(1)
	return &http.Response{
		StatusCode: http.StatusPartialContent, Header: http.Header{"Content-Range": {"bytes 0-0/9"}},
		Body: countedBody{strings.NewReader("x"), &s.open},
	}, nil
}

// burst makes n reads at once, and returns how many requests they sent and how long they took.
func (s *timedServer) burst(t *testing.T, n int, wait func(request int64) time.Duration) (int, time.Duration) {
	s.wait = wait
	s.requests.Store(0)
	start := time.Now()
	var group sync.WaitGroup
	for range n {
		group.Go(func() { assert.NoError(t, s.ReadAt(t.Context(), "object", make([]byte, 1), 0)) })
	}
	group.Wait()
	assert.Zero(t, s.open.Load(), "a body was left open")
	return int(s.requests.Load()), time.Since(start)
}

func always(wait time.Duration) func(int64) time.Duration {
	return func(int64) time.Duration { return wait }
}

func firstThen(first, rest time.Duration) func(int64) time.Duration {
	return func(request int64) time.Duration {
		if request == 1 {
			return first
		}
		return rest
	}
}

func TestWhenAGetIsHedged(t *testing.T) {
	const ms = time.Millisecond
	for name, test := range map[string]struct {
		earlier  int
		usual    time.Duration
		reads    int
		wait     func(int64) time.Duration
		requests int
		within   time.Duration
	}{
		"a slow one":                  {200, 20 * ms, 1, firstThen(time.Second, 20*ms), 2, 120 * ms},
		"a slow hedge loses":          {200, 20 * ms, 1, firstThen(150*ms, time.Second), 2, 150 * ms},
		"a tie":                       {200, 20 * ms, 1, firstThen(120*ms, 20*ms), 2, 120 * ms},
		"a straggler in a burst":      {200, 20 * ms, 200, firstThen(time.Second, 20*ms), 201, 120 * ms},
		"not a burst that is slower":  {200, 20 * ms, 200, always(300 * ms), 200, 300 * ms},
		"not where slow is usual":     {200, 400 * ms, 1, always(time.Second), 1, time.Second},
		"not a store's first reads":   {3, 20 * ms, 1, always(time.Second), 1, time.Second},
		"not more than ten at a time": {1000, 20 * ms, 100, always(time.Second), 110, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := newTimedServer()
				server.burst(t, test.earlier, always(test.usual))
				requests, took := server.burst(t, test.reads, test.wait)
				assert.Equal(t, test.requests, requests)
				assert.LessOrEqual(t, took, test.within)
			})
		})
	}
}

func TestHedgesAddAtMostATwentieth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, total := newTimedServer(), 0
		for range 40 {
			requests, _ := server.burst(t, 9, always(time.Millisecond))
			slow, _ := server.burst(t, 1, always(time.Second))
			total += requests + slow
		}
		assert.Greater(t, total, 410)
		assert.LessOrEqual(t, total, 420)
	})
}

func TestAReadFromASilentServerEndsInFifteenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, start := newTimedServer(), time.Now()
		server.wait = always(time.Hour)
		require.ErrorContains(t, server.ReadAt(t.Context(), "object", make([]byte, 1), 0), "gave up after 3 attempts in 14s")
		assert.Less(t, time.Since(start), 15*time.Second)
	})
}

// BenchmarkReadAt measures what a GET costs before it reaches the network.
func BenchmarkReadAt(b *testing.B) {
	server, piece := newTimedServer(), make([]byte, 1)
	server.wait = always(0)
	b.ReportAllocs()
	for b.Loop() {
		if err := server.ReadAt(b.Context(), "object", piece, 0); err != nil {
			b.Fatal(err)
		}
	}
}
