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
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/store"
)

// Doubt has the next read of the pointer ask the server to look for a new version first.
func (c *Client) Doubt() { c.doubted.Store(true) }

// Load returns the pointer to the version that is being served, a manifest or a range index.
func (c *Client) Load(ctx context.Context, name string) (data []byte, tag string, err error) {
	doubted := name == format.PointerPath && c.doubted.Swap(false)
	err = c.try(ctx, 0, func(s *server) (err error) {
		query := url.Values{}
		if name == format.PointerPath {
			// Another server may not have seen the version that the last one gave.
			last := c.confirmer.Load()
			if doubted || last != s {
				query.Set(wire.FreshParameter, "true")
			}
			if last != nil {
				query.Set(wire.StrictParameter, "true")
			}
		}
		if data, err = c.load(ctx, s, "/metadata/"+name+"?"+query.Encode()); err == nil && name == format.PointerPath {
			c.confirmer.Store(s)
		}
		return err
	})
	return data, "", err
}

// metadataPatience allows for a server that warms a new version before it answers.
const metadataPatience = 20 * time.Second

func (c *Client) load(ctx context.Context, s *server, route string) ([]byte, error) {
	x := newExchange(ctx, s, nil, metadataPatience)
	defer x.close()
	err := c.send(x, route, nil)
	if errors.Is(err, errs.ErrCorrupt) && errors.Is(err, fs.ErrNotExist) { // the caller knows whether that is damage
		return nil, final{fmt.Errorf("%s%s: %w", s.table, route, fs.ErrNotExist)}
	} else if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(x, store.MaxLoadBytes+1))
	if err != nil {
		return nil, x.failed(err)
	}
	return data, nil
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
