package engine

import (
	"context"
	"math/rand/v2"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/tiers"
)

const parallelSamples = 64

// Sample is what a leaf says of one of its blocks.
type Sample struct {
	// PartitionKey is that of its last row, encoded.
	PartitionKey []byte
	Bytes        int64
}

// SampleBlocks picks so many blocks of a Pass's version, which must have a file. Each stands for an equal share of the
// stored bytes. It reads leaves and no blocks, and always picks the same ones.
func (v *Version) SampleBlocks(ctx context.Context, count int) ([]Sample, error) {
	var files []*tiers.File
	var total int64
	for _, l := range v.levels {
		for i := range l.Files {
			files = append(files, &l.Files[i])
			total += int64(l.Files[i].Root.Offset)
		}
	}
	// Even steps could meet layers of one size at the same few places in each.
	jitter := rand.New(rand.NewPCG(0, 0))
	samples := make([]Sample, count)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelSamples)
	var passed int64
	for i := 0; i < count && groupCtx.Err() == nil; i++ {
		position := int64((float64(i) + jitter.Float64()) / float64(count) * float64(total))
		for len(files) > 1 && position-passed >= int64(files[0].Root.Offset) {
			passed += int64(files[0].Root.Offset)
			files = files[1:]
		}
		f, offset := files[0], position-passed
		group.Go(func() (err error) {
			samples[i], err = sampleAt(groupCtx, f, offset)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return samples, ctx.Err()
}

func sampleAt(ctx context.Context, f *tiers.File, offset int64) (Sample, error) {
	var reads tiers.Reads
	root, err := f.LoadRoot(ctx, &reads)
	if err != nil {
		return Sample{}, err
	}
	leaf, err := root.LoadLeaf(ctx, childAround(root, offset), &reads)
	if err != nil {
		return Sample{}, err
	}
	// The leaf's own bytes, which follow its blocks and may be as many, are shared among them.
	start, end := int64(leaf.Offset(0)), leaf.Child(leaf.Len()-1).End()
	share := float64(offset-start) / float64(leaf.Extent().End()-start)
	at := childAround(leaf, start+int64(share*float64(end-start)))

	s := f.Layer.Index.Schema
	partitionKey := make(cell.Row, len(s.PartitionKey))
	leaf.Keys.Row(at, partitionKey, nil)
	return Sample{key.Append(nil, partitionKey, s.Key), int64(leaf.Child(at).Length)}, nil
}

// childAround returns a node's first child that ends after an offset, or else its last.
func childAround(node *tiers.Piece, offset int64) int {
	return sort.Search(node.Len()-1, func(i int) bool { return node.Child(i).End() > offset })
}
