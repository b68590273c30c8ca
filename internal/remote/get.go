package remote

import (
	"context"
	"encoding/json"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/wire"
)

const (
	// A request is ended well short of the server's limits, so that a large batch has several of its cores,
	// and counts as light there.
	requestKeys  = 2048
	requestBytes = wire.LightBodyBytes - 4<<10
	// requestsAtOnce is for each server.
	requestsAtOnce = 4
)

// batch is one call to Get.
type batch struct {
	*Client
	version *engine.Version
	layout  *wire.Layout
	keys    []cell.Row

	mu    sync.Mutex // admits one call of found at a time
	found func(format.Block) error
}

// share is the keys of one request.
type share struct {
	server    *server
	positions []int
	payload   []byte
}

// Get asks each key's own server, and all of them at once.
func (c *Client) Get(ctx context.Context, v *engine.Version, l *wire.Layout, keys []cell.Row, found func(format.Block) error) error {
	positions := make([]int, len(keys))
	for i := range positions {
		positions[i] = i
	}
	return (&batch{Client: c, version: v, layout: l, keys: keys, found: found}).run(ctx, positions, route{all: c.servers})
}

func (b *batch) run(ctx context.Context, positions []int, r route) error {
	shares := b.divide(positions, r.candidates())
	if len(shares) == 1 {
		return b.runShare(ctx, shares[0], r)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce * len(b.servers))
	for _, s := range shares {
		group.Go(func() error { return b.runShare(ctx, s, r) })
	}
	return group.Wait()
}

func (b *batch) divide(positions []int, servers []*server) (shares []*share) {
	schema, routes := b.version.Schema, router{servers: servers, version: b.version}
	most := min(requestKeys, wire.MaxValues/len(schema.Key))
	open := make([]*share, len(servers))
	for _, at := range positions {
		i := routes.ownerOf(b.keys[at])
		if s := open[i]; s == nil || len(s.positions) == most || len(s.payload) >= requestBytes {
			expected := min(len(positions)/len(servers)+1, most)
			open[i] = &share{servers[i], make([]int, 0, expected), make([]byte, 0, 128+12*expected)}
			open[i].payload = wire.AppendHead(open[i].payload, b.version.Manifest, b.layout.Asked)
			shares = append(shares, open[i])
		}
		s := open[i]
		s.positions, s.payload = append(s.positions, at), wire.AppendKey(s.payload, schema, at, b.keys[at])
	}
	return shares
}

// runShare divides the keys of a server that fails among the rest.
func (b *batch) runShare(ctx context.Context, s *share, r route) error {
	err := b.ask(ctx, s)
	if err == nil {
		return nil
	}
	if r, err = r.after(ctx, s.server, err); err != nil {
		return err
	}
	return b.run(ctx, s.positions, r)
}

func (b *batch) ask(ctx context.Context, s *share) error {
	x := newExchange(ctx, s.server, b.version, patience)
	defer x.close()
	if err := b.send(x, "/get", wire.AppendFrame(nil, wire.Get, s.payload)); err != nil {
		return err
	}
	for {
		block, err := x.nextBlock(b.layout, len(b.keys))
		if block == nil {
			return err
		}
		b.mu.Lock()
		err = b.found(block)
		if b.mu.Unlock(); err != nil {
			return final{err}
		}
	}
}

// nextBlock lends the reply's next block, whose tags are below a limit. After the last it returns nil.
func (x *exchange) nextBlock(l *wire.Layout, tags int) (format.Block, error) {
	payload, err := x.next(wire.Block)
	if payload == nil {
		return nil, err
	}
	block, err := l.Parse(payload)
	for row := 0; err == nil && row < block.Rows(); row++ {
		if uint(wire.Tag(block, row)) >= uint(tags) {
			err = wire.ErrGarbled
		}
	}
	if err != nil {
		return nil, x.failed(err)
	}
	return block, nil
}

// Explain asks the server that Get would.
func (c *Client) Explain(ctx context.Context, v *engine.Version, k cell.Row, explanation any) error {
	frame := wire.AppendFrame(nil, wire.Explain, wire.AppendKey(wire.AppendHead(nil, v.Manifest, nil), v.Schema, 0, k))
	return c.try(ctx, v.Region(k, key.Append(nil, k, v.Schema.Key)), func(s *server) error {
		x := newExchange(ctx, s, v, patience)
		defer x.close()
		if err := c.send(x, "/get", frame); err != nil {
			return err
		}
		payload, err := x.next(wire.Explain)
		if err == nil {
			err = json.Unmarshal(payload, explanation)
		}
		if err == nil {
			_, err = x.next(wire.Explain)
		}
		return err
	})
}
