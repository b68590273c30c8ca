package reader

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/internal/wire"
)

// server is how a table on a server finds rows.
type server struct {
	wire.Remote
	// keeps says that the caller has given a Cache for its answers.
	keeps bool
	// prefetching keeps hints from taking all the requests that a server admits.
	prefetching chan struct{}
}

const prefetchesAtOnce = 32

func newServer(remote wire.Remote, keeps bool) *server {
	return &server{remote, keeps, make(chan struct{}, prefetchesAtOnce)}
}

// replies is how one call decodes a server's blocks.
type replies struct {
	schema           *format.Schema // what the rest is for
	gets, scans      reply
	scanner          wire.Scanner
	name             []byte // of a kept answer: the columns asked for, and then the key
	columnsNameBytes int
}

type reply struct {
	layout  *wire.Layout
	decoder *bind.Decoder
}

func (c *call[K, R]) bindReplies() *replies {
	if c.replies == nil || c.replies.schema != c.schema {
		newReply := func(slots []int) reply {
			layout := wire.NewLayout(c.schema, slots)
			return reply{layout, c.decoders[0].For(layout.Schema, layout.Slots)}
		}
		slots := slices.Clone(c.decoders[0].Slots)
		r := &replies{schema: c.schema, gets: newReply(slots)}
		for slot := range c.schema.Key {
			slots = append(slots, slot)
		}
		r.scans, r.name = newReply(slots), binary.AppendUvarint(nil, uint64(len(r.gets.layout.Asked)))
		for _, slot := range r.gets.layout.Asked {
			r.name = binary.AppendUvarint(r.name, uint64(slot))
		}
		r.columnsNameBytes, c.replies = len(r.name), r
	}
	return c.replies
}

// nameOf is lent until the next.
func (r *replies) nameOf(k cell.Row) []byte {
	r.name = key.Append(r.name[:r.columnsNameBytes], k, r.schema.Key)
	return r.name
}

// encodeAll returns keys as cells, which may borrow from them.
func (c *call[K, R]) encodeAll(keys []K) ([]cell.Row, error) {
	encoded := c.newKeys(len(keys))
	for i := range keys {
		if err := c.encode(keys, i, encoded[i]); err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

func (c *call[K, R]) newKeys(n int) []cell.Row {
	return slices.AppendSeq(make([]cell.Row, 0, n), slices.Chunk(make(cell.Row, n*len(c.schema.Key)), len(c.schema.Key)))
}

// readRemote is read, from a server. The row is never lent.
func (c *call[K, R]) readRemote(ctx context.Context, k K) (bool, error) {
	c.key[0], c.used = k, 1
	keys, err := c.encodeAll(c.key[:])
	found := []bool{false}
	if err == nil {
		err = c.askServer(ctx, keys, c.rows[:1], found)
	}
	return found[0] && err == nil, err
}

// askServer fills in the row of each key that has one, from the answers that are kept or else from the server.
func (c *call[K, R]) askServer(ctx context.Context, keys []cell.Row, rows []R, found []bool) error {
	r, remote := c.bindReplies(), c.version.Remote.(*server)
	fill := func(block format.Block, row, at int) error {
		found[at] = true
		batch := new(bind.Batch).Set(block, row, 1, raw.RecordsOf(rows[at:]), false)
		return r.gets.decoder.DecodeRow(batch, nil, len(rows)-at-1)
	}
	asked, positions := keys, []int(nil)
	if remote.keeps {
		asked = nil
		for at, k := range keys {
			if block, row, known := c.version.Answers.Find(r.nameOf(k)); !known {
				asked, positions = append(asked, k), append(positions, at)
			} else if block != nil {
				if err := fill(block, row, at); err != nil {
					return err
				}
			}
		}
	}
	if c.tally.CountAnswers(len(keys)-len(asked), len(asked)); len(asked) == 0 {
		return nil
	}
	err := remote.Get(ctx, c.version, r.gets.layout, asked, func(block format.Block) error {
		var names []string
		for row := range block.Rows() {
			at := wire.Tag(block, row)
			if remote.keeps {
				names, at = append(names, string(r.nameOf(asked[at]))), positions[at]
			}
			if err := fill(block, row, at); err != nil {
				return err
			}
		}
		c.version.Answers.Keep(block, names)
		return nil
	})
	if err != nil {
		return err
	}
	var absent []string
	for _, at := range positions {
		if !found[at] {
			absent = append(absent, string(r.nameOf(keys[at])))
		}
	}
	c.version.Answers.Keep(nil, absent)
	return nil
}

// prefetchRemote reads the keys for no caller, which brings them into the servers' caches and any of the table's.
func (r *Rows[K, R]) prefetchRemote(c *call[K, R], keys []K) {
	var hints []cell.Row
	for _, c.key[0] = range keys {
		if hint := c.lookups[0].Key; c.encode(c.key[:], 0, hint) == nil {
			hints = append(hints, hint.Clone())
		}
	}
	version := c.version
	version.InBackground(len(hints), func(ctx context.Context) {
		turns := version.Remote.(*server).prefetching
		turns <- struct{}{} // Close ends those that are ahead
		defer func() { <-turns }()
		if c, err := r.At(newSnapshot(version)).acquire(ctx); err == nil {
			defer c.release()
			_ = c.askServer(ctx, hints, make([]R, len(hints)), make([]bool, len(hints))) // the lookup itself will report it
		}
	})
}
