package reader

import (
	"context"

	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/schema"
)

// Snapshot holds one version of a table, for reads that must agree with each other. Close it when done.
type Snapshot table.Snapshot

func (s *Snapshot) untyped() *table.Snapshot { return (*table.Snapshot)(s) }

// Snapshot returns the version that is being served.
func (t *Table) Snapshot() (*Snapshot, error) {
	s, err := t.untyped().Snapshot()
	return (*Snapshot)(s), err
}

// SnapshotAt opens any retained version by its number or "edition=NAME", or a staged write by its id. It shares the
// table's caches, and all that is loaded of the layers that they have in common.
func (t *Table) SnapshotAt(ctx context.Context, version string) (*Snapshot, error) {
	s, err := t.untyped().SnapshotAt(ctx, version)
	return (*Snapshot)(s), err
}

// Info describes the version. The caller owns the result.
func (s *Snapshot) Info() schema.Info { return s.untyped().Version().Info() }

// Close lets the version go. Calls under way go on.
func (s *Snapshot) Close() error {
	s.untyped().Close()
	return nil
}
