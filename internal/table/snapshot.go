package table

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
)

// Snapshot holds one version of a table until it is closed.
type Snapshot struct {
	version *Version
	// open is version until Close.
	open atomic.Pointer[Version]
	// absent is set, in place of the rest, by AbsentSnapshot.
	absent *Table
}

var errSnapshotClosed = fmt.Errorf("snapshot is %w", errs.ErrClosed)

// Snapshot returns the version that is being served.
func (t *Table) Snapshot() (*Snapshot, error) {
	for {
		version, err := t.Head().load()
		if err != nil {
			return nil, err
		}
		if version.retain() {
			return newSnapshot(version), nil
		}
	}
}

// SnapshotAt opens any retained version by its number or "edition=NAME", or a staged write by its id.
func (t *Table) SnapshotAt(ctx context.Context, version string) (*Snapshot, error) {
	served, err := t.Head().load()
	if errors.Is(err, errs.ErrClosed) || t.isAbsent() {
		return nil, err
	}
	manifest, err := catalog.ResolveWithIndexes(ctx, latestOf(t.source.Store), version, t.source.HasOpen)
	if err != nil {
		return nil, err
	}
	opened, err := t.open(ctx, manifest, served)
	if err != nil {
		return nil, err
	}
	return newSnapshot(opened), nil
}

// Clone returns another snapshot of the same version, which is closed by itself.
func (s *Snapshot) Clone() (*Snapshot, error) {
	if version := s.open.Load(); version != nil && version.retain() {
		return newSnapshot(version), nil
	}
	return nil, errSnapshotClosed
}

// newSnapshot takes over one of a version's ownerships.
func newSnapshot(version *Version) *Snapshot {
	s := &Snapshot{version: version}
	s.open.Store(version)
	return s
}

// Version returns what the snapshot holds. Its schema and manifest outlast the snapshot; the rest needs a Call.
func (s *Snapshot) Version() *Version {
	if s.absent != nil {
		panic(s.absent.Err())
	}
	return s.version
}

// Close lets the version go. Calls under way go on.
func (s *Snapshot) Close() {
	if version := s.open.Swap(nil); version != nil {
		version.release()
	}
}
