package reader

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/errs"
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

// Explanation is how a key was looked up.
type Explanation struct {
	Found bool `json:"found"`
	// Deleted says that the key is absent because Layer has deleted it.
	Deleted bool `json:"deleted"`
	// Layers is how many layers were searched, newest first, short of those that their range indexes ruled out.
	// The next four fields are of the last: the one that answered, if the key was found or deleted.
	Layers    int    `json:"layers"`
	Partition int    `json:"partition"`
	Layer     string `json:"layer"` // its write id
	// File is the only one that could hold the key. If it is empty, the range index alone ruled the key out.
	File string `json:"file"`
	// Filter is the verdict of the leaf's bloom filter: "maybe", "absent", or "unused" if there was no File.
	Filter string `json:"filter"`
	// Tier is the farthest place that bytes came from: "mmap", "memory", "shared" or "store".
	Tier string `json:"tier"`
	// Requests counts the roots, leaves and blocks that were read from the store, or that are mapped and had
	// to be checked. SharedHits counts those that came from the shared cache, and Bytes is the size of both.
	Requests   int   `json:"requests"`
	SharedHits int   `json:"shared_hits"`
	Bytes      int64 `json:"bytes"`
}

// begin starts a call that reads no columns, with new working memory.
func (s *Snapshot) begin(ctx context.Context) (*call[Key, struct{}], error) {
	return (&Rows[Key, struct{}]{binding: new(binding)}).At(s).begin(ctx)
}

// Explain looks up a key and says how.
func (s *Snapshot) Explain(ctx context.Context, key Key) (Explanation, error) {
	var again retry
	for {
		if e, err := s.explain(ctx, key); err == nil || !again.mends(ctx, nil, err) {
			return e, err
		}
	}
}

func (s *Snapshot) explain(ctx context.Context, key Key) (_ Explanation, err error) {
	c, err := s.begin(ctx)
	if err != nil {
		return Explanation{}, err
	}
	defer c.end(&err)
	if remote, ok := s.version.Remote.(*server); ok {
		var e Explanation
		encoded, err := c.encodeAll([]Key{key})
		if err == nil {
			err = remote.Explain(ctx, s.version, encoded[0], &e)
		}
		return e, err
	}
	lookup, err := c.find(ctx, key)
	if err != nil {
		return Explanation{}, err
	}
	route := s.version.Route(lookup)
	e := Explanation{
		Found: lookup.Block != nil, Deleted: lookup.Dead, Layers: route.Layers,
		Partition: route.Partition, Layer: route.Layer, File: route.File,
		Filter: "absent", Tier: route.Tier.String(),
		Requests: lookup.Reads.Requests, SharedHits: lookup.Reads.SharedHits, Bytes: lookup.Reads.Bytes,
	}
	if route.File == "" {
		e.Filter = "unused"
	} else if route.PassedFilter {
		e.Filter = "maybe"
	}
	return e, lookup.Intact()
}

// Warm loads the indexes and blocks of the queries' key ranges, whatever their conditions. Those that come from the
// store while the table is open reach the shared cache, if there is one, by the time that it is closed; Stats tells
// of any that were refused. Up to half the Cache keeps them too. A mapped file's pages are only read and checked.
func (s *Snapshot) Warm(ctx context.Context, queries ...Query) error {
	return s.warm(ctx, queries, false)
}

// WarmIndexes is Warm without the blocks. While a cache holds them, a key costs at most one read of the store.
func (s *Snapshot) WarmIndexes(ctx context.Context, queries ...Query) error {
	return s.warm(ctx, queries, true)
}

func (s *Snapshot) warm(ctx context.Context, queries []Query, indexesOnly bool) error {
	if s.version.Remote != nil {
		return errs.Invalid("a table on a server is warmed there, through its warm route")
	}
	var again retry
	for {
		if err := s.warmOnce(ctx, queries, indexesOnly); err == nil || !again.mends(ctx, nil, err) {
			return err
		}
	}
}

func (s *Snapshot) warmOnce(ctx context.Context, queries []Query, indexesOnly bool) (err error) {
	c, err := s.begin(ctx)
	if err != nil {
		return err
	}
	defer c.end(&err)
	if err := c.compile(queries); err != nil {
		return err
	}
	return s.version.Warm(ctx, c.queries, indexesOnly)
}
