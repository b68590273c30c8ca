package cistern_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
)

// network takes requests to handlers by their hosts, with no sockets, so that time can be virtual.
type network map[string]http.Handler

type pipedReply struct {
	*io.PipeWriter
	header http.Header
	status chan int
}

func (p pipedReply) Header() http.Header    { return p.header }
func (p pipedReply) WriteHeader(status int) { p.status <- status }
func (pipedReply) Flush()                   {}

func (n network) RoundTrip(r *http.Request) (*http.Response, error) {
	body, into := io.Pipe()
	reply := pipedReply{into, http.Header{}, make(chan int, 1)}
	context.AfterFunc(r.Context(), func() { body.CloseWithError(r.Context().Err()) })
	go func() {
		defer func() { _, _ = recover(), into.Close() }()
		n[r.URL.Host].ServeHTTP(reply, r.Clone(r.Context()))
	}()
	select {
	case status := <-reply.status:
		return &http.Response{StatusCode: status, Body: body}, nil
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

func openOver(t *testing.T, n network) *reader.Rows[int64, item] {
	options := cistern.Options{Reader: reader.Options{Poll: -1}, HTTP: &http.Client{Transport: n}}
	for host := range n {
		options.Servers = append(options.Servers, "http://"+host)
	}
	table, err := cistern.Open(t.Context(), options.Servers[0]+"/tables/t", &options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, table.Close()) })
	return tabletest.Bind[int64, item](t, table)
}

// slowly delays each read of a data file.
func slowly(st store.Store, delay time.Duration) store.Store {
	return &tabletest.Spy{Store: st, Intercept: func(call tabletest.Call, apply func() error) error {
		if strings.HasSuffix(call.Name, ".cst") {
			time.Sleep(delay)
		}
		return apply()
	}}
}
