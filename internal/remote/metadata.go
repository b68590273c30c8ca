package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/store"
)

// ForceRefresh has the next read of the pointer ask the server to look for a new version first.
func (c *Client) ForceRefresh() { c.forced.Store(true) }

// Latest implements table.Server.
func (c *Client) Latest() table.Server {
	return &Client{servers: c.servers, token: c.token, http: c.http, ownHTTP: c.ownHTTP, prefetching: c.prefetching, latest: true}
}

// Load returns the pointer to the version that is being served, a manifest or a range index.
func (c *Client) Load(ctx context.Context, name string) (data []byte, tag string, err error) {
	if name == format.PointerPath {
		data, err = c.loadPointer(ctx)
	} else {
		data, err = c.load(ctx, name, nil)
	}
	return data, "", err
}

// loadPointer believes a change only from a server that has just looked. Any other may be behind the one that
// answered last, even at the same address.
func (c *Client) loadPointer(ctx context.Context) ([]byte, error) {
	query := url.Values{}
	if c.latest {
		query.Set(wire.LatestParameter, "true")
	}
	if forced, last := c.forced.Swap(false), c.pointer.Load(); last != nil {
		query.Set(wire.StrictParameter, "true")
		if !forced {
			if data, err := c.load(ctx, format.PointerPath, query); err != nil || string(data) == *last {
				return data, err
			}
		}
	}
	query.Set(wire.FreshParameter, "true")
	data, err := c.load(ctx, format.PointerPath, query)
	if err == nil {
		c.pointer.Store(new(string(data)))
	}
	return data, err
}

// metadataPatience allows for a server that warms a new version before it answers.
const metadataPatience = 20 * time.Second

func (c *Client) load(ctx context.Context, name string, query url.Values) (data []byte, err error) {
	err = c.try(ctx, 0, func(s *server) error {
		x := newExchange(ctx, s, nil, metadataPatience)
		defer x.close()
		err := c.send(x, "/metadata/"+name+"?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		if data, err = io.ReadAll(io.LimitReader(x, store.MaxLoadBytes+1)); err != nil {
			return x.failed(err)
		}
		return nil
	})
	if errors.Is(err, errs.ErrCorrupt) && errors.Is(err, fs.ErrNotExist) { // the caller knows whether that is damage
		return nil, fmt.Errorf("%s: %w", err.Error(), fs.ErrNotExist)
	}
	return data, err
}

// ReadAt reads from a manifest or a range index.
func (c *Client) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	data, _, err := c.Load(ctx, name)
	if err == nil && copy(p, data[min(off, int64(len(data))):]) < len(p) {
		return io.ErrUnexpectedEOF
	}
	return err
}

var errReadOnly = errs.Invalid("a table on a server can only be read")

// Swap is refused.
func (*Client) Swap(context.Context, string, []byte, string) error { return errReadOnly }

// Create is refused.
func (*Client) Create(context.Context, string, io.Reader) error { return errReadOnly }

// Delete is refused.
func (*Client) Delete(context.Context, []string) error { return errReadOnly }

// List is refused.
func (*Client) List(context.Context, string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) { yield("", errReadOnly) }
}
