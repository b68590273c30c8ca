package table

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
)

// move is one table's part in a refresh.
type move struct {
	table *Table
	// old is being served, unless it is nil, and from is its manifest.
	old  *Version
	from catalog.Version
	// to has no manifest if nothing has been chosen. next is that version, once it is open.
	to   catalog.Version
	next *Version
}

func (m *move) isNeeded() bool {
	return m.to.Manifest != nil && (m.old == nil || m.to.Ref != m.from.Ref)
}

// plan returns a move for each table, with no target yet.
func (f *follower) plan() []*move {
	f.mu.Lock()
	defer f.mu.Unlock()
	moves := make([]*move, len(f.tables))
	for i, t := range f.tables {
		moves[i] = &move{table: t, old: t.current.Load()}
		if old := moves[i].old; old != nil {
			moves[i].from = old.Manifest
		}
	}
	return moves
}

// eachMove works on them all at once. Of several failures it returns the first table's, so that one is reported once.
func eachMove(moves []*move, work func(*move) error) error {
	failures := make([]error, len(moves))
	var others sync.WaitGroup
	for i := 1; i < len(moves); i++ {
		others.Go(func() { failures[i] = moves[i].table.about(work(moves[i])) })
	}
	failures[0] = moves[0].table.about(work(moves[0]))
	others.Wait()
	return cmp.Or(failures...)
}

// advance chooses, opens and warms every table's next version, and then serves them all. If it fails, it serves none.
func (f *follower) advance(ctx context.Context, moves []*move, failedLast bool) error {
	if err := f.choose(ctx, moves, failedLast); err != nil {
		return err
	}
	moves = slices.DeleteFunc(slices.Clone(moves), func(m *move) bool { return !m.isNeeded() })
	if len(moves) == 0 {
		return nil
	}
	f.mu.Lock()
	err := cmp.Or(checkMoves(moves), checkMirrors(moves))
	f.mu.Unlock()
	if err != nil {
		return err
	}
	err = eachMove(moves, func(m *move) (err error) {
		m.next, err = m.table.open(ctx, m.to, m.old)
		return err
	})
	if err == nil {
		f.warm(ctx, moves)
		err = f.swap(moves)
	}
	for _, m := range moves {
		leftOver := m.old
		if err != nil {
			leftOver = m.next
		}
		if leftOver != nil {
			leftOver.release()
		}
	}
	return err
}

// checkMoves reports whether each target passes its table's requirements. The caller holds mu.
func checkMoves(moves []*move) error {
	for _, m := range moves {
		if err := m.table.checkRequirements(m.to); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) warm(ctx context.Context, moves []*move) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(f.options().Warm, defaultWarm))
	defer cancel()
	f.mu.Lock()
	f.stopWarming = cancel
	if f.stranded > 0 || f.life.Err() != nil {
		cancel()
	}
	f.mu.Unlock()
	_ = eachMove(moves, func(m *move) error { // a version that cannot be warmed is served cold
		if ctx.Err() == nil && m.old != nil && m.old.retain() {
			defer m.old.release()
			m.next.Carry(ctx, m.old.Version)
		}
		return nil
	})
}

// endWarming has any new version served as it is. The caller holds mu.
func (f *follower) endWarming() {
	if f.stopWarming != nil {
		f.stopWarming()
	}
}

// swap serves each move's next version in place of its old one, which the caller then releases.
func (f *follower) swap(moves []*move) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.life.Err() != nil {
		return errTableClosed
	}
	if err := checkMoves(moves); err != nil { // a requirement may have come while they were opened
		return err
	}
	// By the time that a read can see one new version, no read can see an old one: it finds none, and waits for mu.
	for _, m := range moves[1:] {
		m.table.current.Store(nil)
	}
	for _, m := range moves {
		t := m.table
		t.current.Store(m.next)
		t.last = m.to
		t.stats.Version = m.to.Version
		t.stats.Committed = m.to.Time
		t.stats.Swaps++
	}
	return nil
}

// withdraw has reads fail for a reason. It hands over each table's version, or nil.
func (f *follower) withdraw(reason error) []*Version {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !errors.Is(f.unserved, errs.ErrClosed) {
		f.unserved = reason
	}
	f.endWarming()
	versions := make([]*Version, len(f.tables))
	for i, t := range f.tables {
		versions[i] = t.current.Swap(nil)
	}
	return versions
}
