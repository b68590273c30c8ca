// Package layers holds the commits that must read existing layers: compaction, deletion, and publishing, which guards
// a rebuild and makes room for an append.
package layers

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/cistern/cistern/internal/build"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

const defaultMemory = 256 << 20

// Work is a table and the resources for writing layers to it. Only Store is required.
type Work struct {
	Store store.Store
	// Memory and TempDir are for sorting: the keys of a delete, or the rows of a large hashed layer. Memory also limits how
	// many ranges of keys are merged at once.
	Memory  int64
	TempDir string
	// PartitionBytes, if set, is how much of a merge's input goes to each partition.
	PartitionBytes int64
	// OnProgress is told how far a compaction is.
	OnProgress func(done, total int64)
}

// config describes a layer that only this process may commit.
func (w Work) config(base catalog.Version, operation schema.Operation, s *format.Schema) build.Config {
	return build.Config{
		Header:      format.Header{TableID: base.TableID, WriteID: format.NewWriteID(base.Version), Operation: operation, Schema: s},
		Partitioner: schema.Range, Compression: schema.None,
		BlockSize: build.DefaultBlockSize(s), FileSize: build.DefaultFileSize, Keep: build.KeepLast, Unpublishable: true,
		Memory: cmp.Or(w.Memory, defaultMemory), TempDir: w.TempDir,
	}
}

// maxUnknownMerges is how many merges may end in ErrCommitUnknown before withRoom gives up. A store that fails every
// swap would otherwise keep it trying forever.
const maxUnknownMerges = 3

// withRoom calls commit, which adds a layer. While the table is at its limit of layers, it merges two and tries again.
func (w Work) withRoom(ctx context.Context, operation schema.Operation, commit func(context.Context) (catalog.Version, error)) (catalog.Version, error) {
	ctx, turn, endTurn := catalog.WithTurn(ctx, w.Store)
	defer endTurn()
	for merges, unknown := 0, 0; ; merges++ {
		committed, err := commit(ctx)
		full, isFull := errors.AsType[catalog.FullError](err)
		if !isFull {
			return committed, err
		}
		if merges > 0 { // another writer has taken the room, and would again
			if err := turn.Await(ctx, operation); err != nil {
				return catalog.Version{}, err
			}
		}
		// If this merge conflicts or its outcome is unknown, the next attempt shows whether there is room.
		_, err = w.Compact(ctx, toMakeRoom(int(full)))
		if errors.Is(err, errs.ErrCommitUnknown) {
			unknown++
			if unknown < maxUnknownMerges {
				continue
			}
			err = errors.New(err.Error()) // drop ErrCommitUnknown: the caller's own commit has certainly not landed
		}
		if err != nil && !errors.Is(err, errs.ErrConflict) {
			return catalog.Version{}, fmt.Errorf("%w; merging two failed: %w", full, err)
		}
	}
}
