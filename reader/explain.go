package reader

import (
	"context"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/table"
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
	// Filter is the verdict of the leaf's bloom filter: "maybe", "absent", or "unused" if there was no File or KeptRow is set.
	Filter string `json:"filter"`
	// Tier is the farthest place that bytes came from: "mmap", "memory", "disk", "shared" or "store".
	Tier string `json:"tier"`
	// KeptRow says that a cache had kept Layer's answer for this one key, so that no block was needed.
	KeptRow bool `json:"kept_row"`
	// Requests counts the roots, leaves and blocks that were read from the store, or that are mapped and had
	// to be checked. DiskHits counts those that came from the cache directory, and SharedHits those, and the rows, from
	// the shared cache. Bytes is the size of them all.
	Requests   int   `json:"requests"`
	DiskHits   int   `json:"disk_hits"`
	SharedHits int   `json:"shared_hits"`
	Bytes      int64 `json:"bytes"`
}

// Explain looks up a key and says how.
func (s *Snapshot) Explain(ctx context.Context, key Key) (Explanation, error) {
	var explained engine.Explanation
	err := s.untyped().Read(ctx, func(c *table.Call) error {
		encode, err := bind.NewKeyEncoder[Key](c.Version().Schema)
		if err != nil {
			return err
		}
		encoded := make(cell.Row, len(c.Version().Schema.Key))
		if err := encode([]Key{key}, 0, encoded); err != nil {
			return err
		}
		explained, err = c.Explain(ctx, encoded)
		return err
	})
	return Explanation(explained), err
}
