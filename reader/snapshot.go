package reader

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/schema"
)

// Snapshot holds one version of a table, for reads that must agree with each other. Close it when done.
type Snapshot struct {
	version *engine.Version
	// open is version until Close.
	open atomic.Pointer[engine.Version]
}

var errSnapshotClosed = fmt.Errorf("snapshot is %w", ErrClosed)

// Snapshot returns the version that is being served.
func (t *Table) Snapshot() (*Snapshot, error) {
	for {
		version := t.current.Load()
		if version == nil {
			return nil, errTableClosed
		}
		if version.Retain() {
			return newSnapshot(version), nil
		}
	}
}

// SnapshotAt opens any retained version by its number, or a staged write by its id. It shares the table's caches,
// and all that is loaded of the layers that they have in common.
func (t *Table) SnapshotAt(ctx context.Context, version string) (*Snapshot, error) {
	served := t.current.Load()
	if served == nil {
		return nil, errTableClosed
	}
	manifest, err := catalog.Resolve(ctx, t.source.Store, version)
	if err != nil {
		return nil, err
	}
	opened, err := t.source.Open(ctx, manifest, served)
	if err != nil {
		return nil, err
	}
	return newSnapshot(opened), nil
}

// newSnapshot takes over one of a version's ownerships.
func newSnapshot(version *engine.Version) *Snapshot {
	s := &Snapshot{version: version}
	s.open.Store(version)
	return s
}

func init() {
	engine.VersionOf = func(snapshot any) *engine.Version { return snapshot.(*Snapshot).version }
}

// Info describes the version. The caller owns the result.
func (s *Snapshot) Info() schema.Info { return s.version.Info() }

// Close lets the version go. Calls under way go on.
func (s *Snapshot) Close() error {
	if version := s.open.Swap(nil); version != nil {
		version.Release()
	}
	return nil
}

// begin starts a call that reads no columns, with new working memory.
func (s *Snapshot) begin(ctx context.Context) (*call[Key, struct{}], error) {
	return (&Rows[Key, struct{}]{binding: new(binding)}).At(s).begin(ctx)
}
