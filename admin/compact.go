package admin

import (
	"cmp"
	"context"

	"github.com/cistern/cistern/internal/extsort"
	"github.com/cistern/cistern/internal/layers"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// CompactOptions configure Compact.
type CompactOptions struct {
	// Full merges every layer, and so drops all the rows that were replaced or deleted. By default Compact leaves
	// alone an old layer that is over three times the size of all those above it.
	Full bool
	// Memory (256 MiB by default) and TempDir are used to re-sort a hashed layer of several partitions. Together they must
	// hold about the raw size of its rows. Any other merge streams, and merges as many partitions at once as the cores
	// allow and Memory holds, at about 50 MiB each, or more with large blocks or rows.
	Memory  int64
	TempDir string
	// OnProgress is told how much of the work is done. Calls come one at a time, from any goroutine.
	OnProgress func(done, total int64)
}

// Compact merges layers into one, which has the partitioner, compression and block size of the oldest, and commits that
// in their place. It changes no rows, and works on a held table. Appends and deletes go on meanwhile, and stay in layers above it.
// It conflicts with a rebuild, a rollback, or another compaction of the oldest of its layers. If there is nothing to
// merge, it returns the current commit, marked Unchanged.
func Compact(ctx context.Context, st store.Store, options *CompactOptions) (schema.Commit, error) {
	o := cmp.Or(options, &CompactOptions{})
	if err := extsort.CheckMemory(cmp.Or(o.Memory, extsort.MinMemory)); err != nil {
		return schema.Commit{}, err
	}
	policy := layers.OnRequest
	if o.Full {
		policy = layers.Full
	}
	return describe(layers.Work{Store: st, Memory: o.Memory, TempDir: o.TempDir, OnProgress: o.OnProgress}.Compact(ctx, policy))
}
