package table

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
)

// Head is where a call finds its version: the one that a table is serving, or that a snapshot holds.
type Head struct {
	version *atomic.Pointer[Version]
	table   *Table // nil at a snapshot
}

// Head follows the table from version to version.
func (t *Table) Head() Head { return Head{&t.current, t} }

// Head stays at the snapshot's version.
func (s *Snapshot) Head() Head {
	if s.absent != nil {
		return s.absent.Head()
	}
	return Head{version: &s.open}
}

// HeadAt is the Head of a snapshot, if that is of this table. Otherwise every call through it fails.
func (t *Table) HeadAt(s *Snapshot) Head {
	switch {
	case s == nil:
		return AbsentTable(errs.Invalid("the snapshot is nil")).Head()
	case s.absent != nil || t.owns(s.version):
		return s.Head()
	}
	reason := errs.Invalid("the snapshot is of %s, but the rows are bound to %s", s.version.table.describe("another table"), t.describe("a different one"))
	return AbsentTable(reason).Head()
}

// owns reports whether a version is this table's, though it may have been opened through another handle.
func (t *Table) owns(v *Version) bool {
	if v.table.follower == t.follower { // two tables of a group may be copies, with one id
		return v.table == t
	}
	t.follower.mu.Lock()
	defer t.follower.mu.Unlock()
	if t.last.TableID != "" && v.Manifest.TableID != "" {
		return t.last.TableID == v.Manifest.TableID
	}
	// A table has no id until its first commit.
	return slices.ContainsFunc(t.last.Layers, func(l format.Layer) bool { return slices.Contains(v.Manifest.Layers, l) })
}

// describe names the table, if it is one of a group.
func (t *Table) describe(otherwise string) string {
	if t.name == "" {
		return otherwise
	}
	return "table " + t.name
}

func (h Head) load() (*Version, error) {
	switch v := h.version.Load(); {
	case v != nil:
		return v, nil
	case h.table == nil:
		return nil, errSnapshotClosed
	default:
		// If its group is in the middle of a move, this waits for the end.
		h.table.follower.mu.Lock()
		defer h.table.follower.mu.Unlock()
		return h.table.served()
	}
}

// pin keeps the head's version open until it is unpinned.
func (h Head) pin(stripe tiers.Stripe) (*Version, error) {
	for {
		v, err := h.load()
		if err != nil || v.pin(stripe) { // if not, it has already been replaced
			return v, err
		}
	}
}

// Read lends a Call that pins the version being served. If that fails before any rows have been given to a callback,
// and Retry says so, it is called again, perhaps with another version.
func (t *Table) Read(ctx context.Context, read func(*Call) error) error {
	return t.Head().read(ctx, &t.calls, read)
}

// Read is as a table's, but with no other version to move to.
func (s *Snapshot) Read(ctx context.Context, read func(*Call) error) error {
	if s.absent != nil {
		return s.absent.Err()
	}
	return s.Head().read(ctx, &s.version.table.calls, read)
}

func (h Head) read(ctx context.Context, calls *sync.Pool, read func(*Call) error) error {
	c, _ := calls.Get().(*Call)
	if c == nil {
		c = new(Call)
	}
	var retry Retry
	for {
		err := c.run(ctx, h, read)
		if err == nil || c.hasGivenRows || !retry.Should(ctx, h, err) {
			calls.Put(c)
			return err
		}
	}
}

func (c *Call) run(ctx context.Context, h Head, read func(*Call) error) error {
	c.hasGivenRows = false
	if err := c.Pin(ctx, h); err != nil {
		return err
	}
	defer c.Unpin()
	return read(c)
}
