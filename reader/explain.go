package reader

import (
	"context"
)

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
