package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
)

const (
	// patience is how long a server may be silent. One that is at work sends heartbeats.
	patience       = 3 * wire.HeartbeatInterval
	maxErrorBytes  = 64 << 10
	maxPooledBytes = 1 << 20
)

var (
	errSilent  = errors.New("the server has gone silent")
	errCut     = errors.New("the reply was cut short")
	blocksType = []string{wire.BlocksType}
	buffers    = sync.Pool{New: func() any { return new([]byte) }}
)

// exchange is one request and its reply. It must be closed.
type exchange struct {
	server   *server
	ctx      context.Context
	cancel   context.CancelCauseFunc
	patience time.Duration
	watchdog *time.Timer // runs only while something waits for the server
	body     io.ReadCloser
	buffer   *[]byte

	version *table.Version // if set, it is told of the fetch
	fetch   tiers.Fetch
}

func newExchange(ctx context.Context, s *server, v *table.Version, patience time.Duration) *exchange {
	x := &exchange{server: s, version: v, patience: patience, buffer: buffers.Get().(*[]byte)}
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	x.watchdog = time.AfterFunc(patience, func() { x.cancel(errSilent) })
	return x
}

// send POSTs a frame to one of the table's routes, or with none GETs it, and waits for the reply's header.
func (c *Client) send(x *exchange, route string, frame []byte) error {
	method := http.MethodPost
	if frame == nil {
		method = http.MethodGet
	} else if len(frame) > wire.MaxBodyBytes { // a server would hang up before it could be heard
		return final{errs.Invalid("one key or query is over a server's limit of %d MiB", wire.MaxBodyBytes>>20)}
	}
	request, err := http.NewRequestWithContext(x.ctx, method, x.server.table+route, bytes.NewReader(frame))
	if err != nil {
		return final{err}
	}
	if frame != nil {
		request.Header["Content-Type"] = blocksType
		request.Header["Accept"] = blocksType
		request.Header["Idempotency-Key"] = nil // not sent: it lets net/http repeat a request on a stale connection
	}
	if c.token != "" {
		request.Header["Authorization"] = []string{"Bearer " + c.token}
	}
	start := time.Now()
	response, err := c.http.Do(request) //nolint:bodyclose // close does
	x.watchdog.Stop()
	x.fetch.Time = time.Since(start)
	if err != nil {
		return x.failed(err)
	}
	x.body = response.Body
	if response.StatusCode == http.StatusOK {
		x.server.welcome()
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(x, maxErrorBytes)) // the status is the news
	if err = wire.DecodeError(body); errors.Is(err, wire.ErrGarbled) {
		err = fmt.Errorf("%s: %w", response.Status, err)
	}
	return x.failed(err)
}

// Read reads the reply's body.
func (x *exchange) Read(p []byte) (int, error) {
	start := time.Now()
	x.watchdog.Reset(x.patience)
	n, err := x.body.Read(p)
	x.watchdog.Stop()
	x.fetch.Bytes += int64(n)
	x.fetch.Time += time.Since(start)
	return n, err
}

// next lends the payload of the next frame, which must be of one kind. After the last it returns nil.
func (x *exchange) next(want wire.Kind) ([]byte, error) {
	for {
		kind, payload, err := wire.ReadFrame(x, x.buffer, wire.MaxReplyFrame)
		switch {
		case err != nil:
			return nil, x.failed(err)
		case kind == want:
			return payload, nil
		case kind == wire.End:
			_, _ = x.Read(make([]byte, 1)) // the connection is used again only once the body has ended
			return nil, nil
		case kind != wire.Heartbeat:
			return nil, x.failed(fmt.Errorf("a frame of kind %q is %w", kind, wire.ErrGarbled))
		}
	}
}

// failed words an error, and shuns a server that has not answered for itself.
func (x *exchange) failed(err error) error {
	silent := errors.Is(context.Cause(x.ctx), errSilent)
	if ended := x.ctx.Err(); ended != nil && !silent {
		if x.body == nil && errors.Is(ended, context.DeadlineExceeded) {
			x.server.miss()
		}
		return ended
	}
	if codeOf(err) != "" {
		x.server.welcome()
	} else {
		x.server.shun()
	}
	switch {
	case errors.Is(err, catalog.ErrNoEdition): // the server's group is closed, which says nothing of this version
	case x.version != nil && errors.Is(err, errs.ErrNoVersion): // it was there when it was opened
		err = errs.Corrupt("%s: %w", err.Error(), fs.ErrNotExist)
	case silent:
		err = errSilent
	case errors.Is(err, io.ErrUnexpectedEOF): // from a store, that would mean damage
		err = errCut
	}
	x.fetch.Err = fmt.Errorf("%s: %w", x.server.table, err)
	return x.fetch.Err
}

func (x *exchange) close() {
	x.watchdog.Stop()
	if x.body != nil {
		_ = x.body.Close() // it was only read
	}
	x.cancel(nil)
	if cap(*x.buffer) <= maxPooledBytes {
		buffers.Put(x.buffer)
	}
	if x.version != nil {
		x.version.Source.NoteServerFetch(x.fetch)
	}
}
