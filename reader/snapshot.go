package reader

import (
	"context"
	"fmt"
	"sync/atomic"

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
			s := &Snapshot{version: version}
			s.open.Store(version)
			return s, nil
		}
	}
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

// Explanation is how a key was looked up.
type Explanation struct {
	Found     bool   `json:"found"`
	Partition int    `json:"partition"`
	Layer     string `json:"layer"` // its write id
	// File is the only one that could hold the key. If it is empty, the range index alone ruled the key out.
	File string `json:"file"`
	// Filter is the verdict of the leaf's bloom filter: "maybe", "absent", or "unused" if there was no File.
	Filter string `json:"filter"`
	// Tier is where the bytes came from: "mmap" or "store".
	Tier string `json:"tier"`
	// Requests and Bytes count the roots, leaves and blocks that had to be read and checked. A mapped one
	// that is not compressed counts only on first use.
	Requests int   `json:"requests"`
	Bytes    int64 `json:"bytes"`
}

// Explain looks up a key and says how.
func (s *Snapshot) Explain(ctx context.Context, key Key) (_ Explanation, err error) {
	rows := &Rows[Key, struct{}]{binding: new(binding)}
	c, err := rows.At(s).begin(ctx)
	if err != nil {
		return Explanation{}, err
	}
	defer c.end(&err)
	lookup, err := c.find(ctx, key)
	if err != nil {
		return Explanation{}, err
	}
	route := s.version.Route(lookup)
	e := Explanation{
		Found: lookup.Block != nil, Partition: route.Partition, Layer: route.Layer, File: route.File,
		Filter: "absent", Tier: "store", Requests: lookup.Reads.Requests, Bytes: lookup.Reads.Bytes,
	}
	if route.File == "" {
		e.Filter = "unused"
	} else if route.PassedFilter {
		e.Filter = "maybe"
	}
	if route.Mapped {
		e.Tier = "mmap"
	}
	return e, lookup.Intact()
}
