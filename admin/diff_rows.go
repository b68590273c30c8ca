package admin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// RowChange is a key whose row differs between two versions.
type RowChange struct {
	Key  reader.Key
	Kind ChangeKind
}

// ChangeKind says how a row differs.
type ChangeKind string

// The kinds.
const (
	Added   ChangeKind = "added"
	Changed ChangeKind = "changed"
	Removed ChangeKind = "removed"
)

// diffKeys are looked up together in the layers that both versions have.
const diffKeys = 4096

var errStopped = errors.New("the caller has had enough")

// DiffRows yields, in key order, the keys whose rows differ between the versions that Diff would compare. An error
// is the last thing yielded. It reads only the layers that they do not share, and the same keys in those that they do.
//
// Columns are matched by name. One that a version lacks counts as null, and a value changes if its type does.
// The keys must have the same types. A version that is collected meanwhile gives ErrNoVersion, not ErrCorrupt.
func DiffRows(ctx context.Context, st store.Store, from, to string) iter.Seq2[RowChange, error] {
	return func(yield func(RowChange, error) bool) {
		before, after, err := resolveBoth(ctx, st, from, to)
		if err == nil {
			if before.Manifest == nil {
				before = after.WithLayers()
			}
			err = explainIfExpired(ctx, st, diffRows(ctx, st, before, after, yield), before, after)
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(RowChange{}, err)
		}
	}
}

// side is one of the two versions.
type side struct {
	// own scans its layers above the common ones, and is at a row of chunk. That is nil if they have no more.
	own    *engine.Chunks
	chunk  *engine.Chunk
	at     int
	row    cell.Row        // memory for that row's cells
	common *engine.Version // nil if there are none
	schema *format.Schema
	// order has its slots outside the key by name, and ids numbers each for its name and type, as the other side does.
	order []int
	ids   []int64
	// required has each slot's column as if it allowed no null, so that a digest does not depend on that.
	required []schema.Column
	spelled  []byte
}

// digest stands for a row, whatever its size. That of an absent one is zero.
type digest [sha256.Size]byte

// pair is one key on both sides.
type pair struct {
	key   cell.Row
	rows  [2]digest
	known [2]bool
}

func diffRows(ctx context.Context, st store.Store, before, after catalog.Version, yield func(RowChange, error) bool) error {
	if !slices.EqualFunc(before.Schema.Key, after.Schema.Key, func(a, b schema.Column) bool { return a.Type.Equal(b.Type) }) {
		return errs.Invalid("the rows cannot be compared: the key has changed from (%s) to (%s)",
			before.Schema.DescribeKey(), after.Schema.DescribeKey())
	}
	pass := engine.NewPass(st)
	defer pass.Close()
	var sides [2]side
	ids := map[[2]string]int64{}
	for i, version := range []catalog.Version{before, after} {
		s := &sides[i]
		s.number(version.Schema, ids)
		if err := s.open(ctx, pass, version, catalog.CommonLayers(before, after)); err != nil {
			return err
		}
		if s.own != nil {
			defer s.own.Stop()
			if err := s.nextChunk(ctx); err != nil {
				return err
			}
		}
	}
	for sides[0].chunk != nil || sides[1].chunk != nil {
		pairs, err := nextPairs(ctx, &sides)
		for i := range sides {
			if err == nil {
				err = sides[i].complete(ctx, pairs, i)
			}
		}
		if err != nil {
			return err
		}
		for _, p := range pairs {
			if change, differs := p.change(after.Schema.Key); differs && !yield(change, nil) {
				return errStopped
			}
		}
	}
	return nil
}

func (s *side) number(of *format.Schema, ids map[[2]string]int64) {
	s.schema = of
	s.ids = make([]int64, len(of.Stored))
	s.required = make([]schema.Column, len(of.Stored))
	for slot := len(of.Key); slot < len(of.Stored); slot++ {
		name := [2]string{of.Stored[slot].Name, of.Stored[slot].Type.String()}
		if ids[name] == 0 {
			ids[name] = int64(len(ids) + 1)
		}
		s.order = append(s.order, slot)
		s.ids[slot] = ids[name]
		s.required[slot].Type = of.Stored[slot].Type
	}
	slices.SortFunc(s.order, func(a, b int) int { return cmp.Compare(s.ids[a], s.ids[b]) })
}

func (s *side) open(ctx context.Context, pass *engine.Pass, version catalog.Version, common int) (err error) {
	if common > 0 {
		if s.common, err = pass.Open(ctx, version.WithLayers(version.Layers[:common]...)); err != nil {
			return err
		}
	}
	if common < len(version.Layers) {
		own, err := pass.Open(ctx, version.WithLayers(version.Layers[common:]...))
		if err != nil {
			return err
		}
		s.own = own.Chunks(engine.Everything())
		s.row = make(cell.Row, len(s.schema.Stored))
	}
	return nil
}

func (s *side) nextChunk(ctx context.Context) (err error) {
	s.at = 0
	s.chunk, err = s.own.Next(ctx)
	return err
}

// advance passes some rows of the chunk.
func (s *side) advance(ctx context.Context, rows int) error {
	s.at += rows
	if s.at < s.chunk.Rows.Len() {
		return nil
	}
	return s.nextChunk(ctx)
}

// key lends that of the row that the side is at.
func (s *side) key() cell.Row { return s.chunk.Row(s.at, s.row[:len(s.schema.Key)]) }

func (s *side) digest(row cell.Row) digest {
	spelled := s.spelled[:0]
	for _, slot := range s.order {
		if !row[slot].Null {
			spelled = cell.Append(binary.AppendVarint(spelled, s.ids[slot]), &s.required[slot], &row[slot])
		}
	}
	s.spelled = spelled
	return sha256.Sum256(spelled)
}

// nextPairs reads on through both sides' own layers, leaving out the keys that are already seen to be the same.
func nextPairs(ctx context.Context, sides *[2]side) (pairs []pair, _ error) {
	rows := 0
	for len(pairs) < diffKeys && (sides[0].chunk != nil || sides[1].chunk != nil) {
		p := pair{known: [2]bool{sides[0].chunk != nil, sides[1].chunk != nil}}
		if p.known[0] && p.known[1] {
			order := cell.CompareRows(sides[0].key(), sides[1].key())
			p.known = [2]bool{order <= 0, order >= 0}
		}
		if p.known[0] && p.known[1] {
			// A column may be compared far past the row at which a later one differs, so the reach grows with success.
			rows = countSameRows(&sides[0], &sides[1], 2*rows+1)
		} else {
			rows = 0
		}
		if rows == 0 {
			p.fill(sides)
			pairs = append(pairs, p)
		}
		for i := range sides {
			if p.known[i] {
				if err := sides[i].advance(ctx, max(rows, 1)); err != nil {
					return nil, err
				}
			}
		}
	}
	return pairs, nil
}

// countSameRows returns how many of their next rows, up to a limit, both sides have alike. That spares the digests of
// most rows of two rebuilds. It may miss those of sides that have different columns.
func countSameRows(a, b *side, limit int) int {
	if len(a.order) != len(b.order) {
		return 0
	}
	rows := min(a.countLive(limit), b.countLive(limit))
	for slot := range a.schema.Key {
		rows = a.countSameValues(slot, b, slot, rows)
	}
	for i, slot := range a.order {
		if rows == 0 || a.ids[slot] != b.ids[b.order[i]] {
			return 0
		}
		rows = a.countSameValues(slot, b, b.order[i], rows)
	}
	return rows
}

// countLive returns how many of the chunk's next rows, up to a limit, come before a dead key.
func (s *side) countLive(limit int) int {
	rows := min(limit, s.chunk.Rows.Len()-s.at)
	if len(s.chunk.Dead) > 0 {
		if dead := slices.Index(s.chunk.Dead[s.at:s.at+rows], true); dead >= 0 {
			return dead
		}
	}
	return rows
}

// countSameValues returns for how many of their next rows, up to a limit, two sides have the same value in a column.
func (s *side) countSameValues(slot int, other *side, otherSlot, limit int) int {
	return s.chunk.Rows.Columns[slot].CountSame(s.at, &other.chunk.Rows.Columns[otherSlot].Vector, other.at, limit)
}

// fill takes the key and the digests from the sides that know the key.
func (p *pair) fill(sides *[2]side) {
	for i := range sides {
		s := &sides[i]
		if !p.known[i] {
			continue
		}
		p.key = s.key()
		if !s.chunk.IsDead(s.at) {
			p.rows[i] = s.digest(s.chunk.Row(s.at, s.row))
		}
	}
	p.key = p.key.Clone()
}

// complete looks in the common layers for the keys that the side's own lack.
func (s *side) complete(ctx context.Context, pairs []pair, side int) error {
	var keys []cell.Row
	var places []*pair
	for i := range pairs {
		if !pairs[i].known[side] {
			keys = append(keys, pairs[i].key)
			places = append(places, &pairs[i])
		}
	}
	if s.common == nil {
		return nil
	}
	return s.common.FindRows(ctx, keys, func(i int, r engine.Record) error {
		if !r.Dead {
			places[i].rows[side] = s.digest(r.Row)
		}
		return nil
	})
}

func (p *pair) kind() ChangeKind {
	switch before, after := p.rows[0], p.rows[1]; {
	case before == after:
		return ""
	case before == digest{}:
		return Added
	case after == digest{}:
		return Removed
	default:
		return Changed
	}
}

func (p *pair) change(columns []schema.Column) (change RowChange, differs bool) {
	change.Kind = p.kind()
	if change.Kind == "" {
		return change, false
	}
	for i := range p.key {
		change.Key = append(change.Key, cell.Value(&p.key[i], &columns[i].Type))
	}
	return change, true
}
