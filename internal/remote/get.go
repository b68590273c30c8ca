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
	"github.com/cistern/cistern/internal/table"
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

// get is one lookup of many keys. After a failure of one server, a row may be found again.
type get struct {
	*Client
	version *table.Version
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

// run asks each key's own server, and all of them at once.
func (g *get) run(ctx context.Context, positions []int, r route) error {
	shares := g.divide(positions, r.candidates())
	if len(shares) == 1 {
		return g.runShare(ctx, shares[0], r)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce * len(g.servers))
	for _, s := range shares {
		group.Go(func() error { return g.runShare(ctx, s, r) })
	}
	return group.Wait()
}

func (g *get) divide(positions []int, servers []*server) (shares []*share) {
	schema := g.version.Schema
	routes := router{servers: servers, version: g.version}
	most := min(requestKeys, wire.MaxValues/len(schema.Key))
	open := make([]*share, len(servers))
	for _, at := range positions {
		i := routes.ownerOf(g.keys[at])
		if s := open[i]; s == nil || len(s.positions) == most || len(s.payload) >= requestBytes {
			expected := min(len(positions)/len(servers)+1, most)
			open[i] = &share{servers[i], make([]int, 0, expected), make([]byte, 0, 128+12*expected)}
			open[i].payload = wire.AppendHead(open[i].payload, g.version.Manifest, g.layout.Asked)
			shares = append(shares, open[i])
		}
		s := open[i]
		s.positions = append(s.positions, at)
		s.payload = wire.AppendKey(s.payload, schema, at, g.keys[at])
	}
	return shares
}

// runShare divides the keys of a server that fails among the rest.
func (g *get) runShare(ctx context.Context, s *share, r route) error {
	err := g.ask(ctx, s)
	if err == nil {
		return nil
	}
	if r, err = r.after(ctx, s.server, err); err != nil {
		return err
	}
	return g.run(ctx, s.positions, r)
}

func (g *get) ask(ctx context.Context, s *share) error {
	x := newExchange(ctx, s.server, g.version, patience)
	defer x.close()
	if err := g.send(x, "/get", wire.AppendFrame(nil, wire.Get, s.payload)); err != nil {
		return err
	}
	for {
		block, err := x.nextBlock(g.layout, len(g.keys))
		if block == nil {
			return err
		}
		g.mu.Lock()
		err = g.found(block)
		g.mu.Unlock()
		if err != nil {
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
func (b *backend) Explain(ctx context.Context, k cell.Row) (explanation engine.Explanation, _ error) {
	v := b.version
	frame := wire.AppendFrame(nil, wire.Explain, wire.AppendKey(wire.AppendHead(nil, v.Manifest, nil), v.Schema, 0, k))
	err := b.try(ctx, v.Region(k, key.Append(nil, k, v.Schema.Key)), func(s *server) error {
		x := newExchange(ctx, s, v, patience)
		defer x.close()
		if err := b.send(x, "/get", frame); err != nil {
			return err
		}
		payload, err := x.next(wire.Explain)
		if err == nil {
			err = json.Unmarshal(payload, &explanation)
		}
		if err == nil {
			_, err = x.next(wire.Explain)
		}
		return err
	})
	return explanation, err
}
