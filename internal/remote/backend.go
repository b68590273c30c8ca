package remote

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
)

// prefetchesAtOnce keeps hints from taking all the requests that a server admits.
const prefetchesAtOnce = 32

// backend asks the servers for one version's rows. table.Backend documents its methods.
type backend struct {
	*Client
	version *table.Version
	stripe  tiers.Stripe

	selected []int
	// gets and scans lay out the replies. Those of scans have the key too, to resume from.
	gets, scans *wire.Layout
	found       batch.Batch
	// name is that of a kept answer: the columns asked for, in columnsBytes, and then the key.
	name         []byte
	columnsBytes int
	// rowBlocks hold a batch of kept rows.
	rowBlocks [16]format.Block

	scan  scan
	hints []cell.Row
}

// NewBackend implements table.Server.
func (c *Client) NewBackend(v *table.Version) table.Backend {
	return &backend{Client: c, version: v, stripe: tiers.NextStripe()}
}

func (b *backend) Select(slots []int) {
	if b.gets != nil && slices.Equal(slots, b.selected) {
		return
	}
	s := b.version.Schema
	b.selected = slices.Clone(slots)
	b.gets = wire.NewLayout(s, slots)
	b.found.Layouts = []batch.Layout{b.gets.Layout}

	withKey := slices.Clone(slots)
	for slot := range s.Key {
		withKey = append(withKey, slot)
	}
	b.scans = wire.NewLayout(s, withKey)

	b.name = binary.AppendUvarint(b.name[:0], uint64(len(b.gets.Asked)))
	for _, slot := range b.gets.Asked {
		b.name = binary.AppendUvarint(b.name, uint64(slot))
	}
	b.columnsBytes = len(b.name)
}

func (b *backend) Layouts() []batch.Layout { return b.found.Layouts }

// nameOf is lent until the next.
func (b *backend) nameOf(k cell.Row) []byte {
	b.name = key.Append(b.name[:b.columnsBytes], k, b.version.Schema.Key)
	return b.name
}

// Get takes what it can from the answers that are kept, and asks the servers for the rest.
func (b *backend) Get(ctx context.Context, keys []cell.Row, found func(*batch.Batch) error) error {
	defer b.release()
	missing, err := b.giveKept(keys, found)
	if err != nil {
		return err
	}
	served := tiers.Served{tiers.ServedCached: int64(len(keys) - len(missing)), tiers.ServedLate: int64(len(missing))}
	b.version.Source.AddServed(b.stripe, &served)
	if len(missing) == 0 {
		return nil
	}
	isFound := make([]bool, len(keys))
	g := &get{Client: b.Client, version: b.version, layout: b.gets, keys: keys}
	g.found = func(block format.Block) error { return b.giveReply(block, keys, isFound, found) }
	if err := g.run(ctx, missing, route{all: b.servers}); err != nil || b.version.Answers == nil {
		return err
	}
	for _, at := range missing {
		if !isFound[at] {
			b.version.Answers.Keep(b.nameOf(keys[at]), tiers.Absent, 0)
		}
	}
	return nil
}

// release lets go of a get's blocks, but for the buffers that are small.
func (b *backend) release() {
	b.found.Release()
	for i, block := range b.rowBlocks {
		if cap(block) > tiers.LargeBlockBytes {
			b.rowBlocks[i] = nil
		}
	}
}

// noTag is the key of a kept row's block, whose batch says which key it answers.
var noTag = cell.Row{{}}

// giveKept returns the positions of the keys whose answers are not kept.
func (b *backend) giveKept(keys []cell.Row, found func(*batch.Batch) error) (missing []int, _ error) {
	b.found.Reset()
	if b.version.Answers == nil {
		missing = make([]int, len(keys))
		for at := range missing {
			missing[at] = at
		}
		return missing, nil
	}
	for at, k := range keys {
		if answer := b.version.Answers.Find(b.nameOf(k)); answer == nil {
			missing = append(missing, at)
		} else if record, isRow := answer.Record(); isRow {
			block := &b.rowBlocks[b.found.Len()]
			*block = record.Block(*block, noTag, b.gets.Schema)
			b.found.AddFound(*block, 0, 0, at)
		}
		if b.found.Len() == len(b.rowBlocks) || b.found.Len() > 0 && at == len(keys)-1 {
			if err := found(&b.found); err != nil {
				return nil, err
			}
			b.found.Reset()
		}
	}
	return missing, nil
}

// giveReply gives out, and keeps, the rows of a block whose tags are the positions of their keys.
func (b *backend) giveReply(block format.Block, keys []cell.Row, isFound []bool, found func(*batch.Batch) error) error {
	var answer tiers.Answer
	for from := 0; from < block.Rows(); from += batch.MaxRows {
		b.found.Reset()
		b.found.AddSpan(block, from, min(block.Rows()-from, batch.MaxRows), 0)
		for i := range b.found.Len() {
			at := wire.Tag(block, from+i)
			b.found.Keys = append(b.found.Keys, at)
			isFound[at] = true
			if b.version.Answers != nil {
				answer = tiers.AppendRowAnswer(answer[:0], block, len(noTag), from+i)
				b.version.Answers.Keep(b.nameOf(keys[at]), answer, 0)
			}
		}
		if err := found(&b.found); err != nil {
			return err
		}
	}
	return nil
}

func (b *backend) StartScan(ctx context.Context, queries []query.Query) {
	b.scan = scan{Client: b.Client, ctx: ctx, version: b.version, layout: b.scans, queries: queries, route: route{all: b.servers}}
	b.scan.batch.Layouts = []batch.Layout{b.scans.Layout}
}

func (b *backend) Next(_ context.Context, size int) (*batch.Batch, error) { return b.scan.next(size) }

func (b *backend) StopScan() {
	b.scan.stop()
	b.scan = scan{}
}

func (b *backend) Hint(k cell.Row) { b.hints = append(b.hints, k.Clone()) }

// TakeHints has the keys read for no caller, which brings them into the servers' caches and any of the table's.
func (b *backend) TakeHints() (count int, load func(context.Context) error) {
	keys, selected := b.hints, b.selected
	b.hints = nil
	other := b.NewBackend(b.version)
	return len(keys), func(ctx context.Context) error {
		b.prefetching <- struct{}{} // Close ends those that are ahead
		defer func() { <-b.prefetching }()
		other.Select(selected)
		return other.Get(ctx, keys, func(*batch.Batch) error { return nil })
	}
}

func (*backend) Warm(context.Context, []query.Query, bool) error {
	return errs.Invalid("a table on a server is warmed there, through its warm route")
}
