package engine

import (
	"context"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/tiers"
)

// Explanation is how a key was looked up. It has the fields of reader.Explanation, which documents them.
type Explanation struct {
	Found      bool   `json:"found"`
	Deleted    bool   `json:"deleted"`
	Layers     int    `json:"layers"`
	Partition  int    `json:"partition"`
	Layer      string `json:"layer"`
	File       string `json:"file"`
	Filter     string `json:"filter"`
	Tier       string `json:"tier"`
	KeptRow    bool   `json:"kept_row"`
	Requests   int    `json:"requests"`
	DiskHits   int    `json:"disk_hits"`
	SharedHits int    `json:"shared_hits"`
	Bytes      int64  `json:"bytes"`
}

// Explain looks up a key and says how.
func (r *Reader) Explain(ctx context.Context, key cell.Row) (Explanation, error) {
	l := &Lookup{Key: key} // a used one may skip the filter, and has counted other reads
	if err := r.finder.find(ctx, r.version, l); err != nil {
		return Explanation{}, err
	}
	s := r.version.Schema
	index := l.level.Index
	e := Explanation{
		Found:      l.Block != nil,
		Deleted:    l.dead,
		Partition:  index.Partition(key[:len(s.PartitionKey)], l.encoded, s.Key),
		Layer:      index.WriteID,
		Filter:     "unused",
		Tier:       l.farthestTier().String(),
		KeptRow:    l.kept,
		Requests:   l.reads.Requests,
		DiskHits:   l.reads.DiskHits,
		SharedHits: l.reads.SharedHits,
		Bytes:      l.reads.Bytes,
	}
	if l.file != nil {
		e.File = l.file.Path()
		e.Layers = 1
	}
	if l.leaf != nil {
		e.Filter = "absent"
		if l.passed {
			e.Filter = "maybe"
		}
	}
	for _, c := range l.candidates {
		if c.level.age < l.level.age {
			e.Layers++
		}
	}
	return e, l.Intact()
}

func (l *Lookup) farthestTier() tiers.Tier {
	switch {
	case l.leaf != nil && l.leaf.Mapped != nil, l.leaf == nil && !l.kept && l.level.Dir != nil:
		return tiers.Mapped
	case l.reads.Requests > 0:
		return tiers.Store
	case l.reads.SharedHits > 0:
		return tiers.Shared
	case l.reads.DiskHits > 0:
		return tiers.Disk
	default:
		return tiers.Memory
	}
}
