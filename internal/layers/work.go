// Package layers is the work that reads layers in order to commit one: compaction, deletion, and publishing,
// which guards a rebuild and makes room for an append.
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

// Work is a table, and what may be used to write a layer of it. Only Store is required.
type Work struct {
	Store store.Store
	// Memory and TempDir are for sorting: the keys of a delete, or the rows of a large hashed layer.
	Memory  int64
	TempDir string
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

// maxDoubts is how many merges of unknown outcome withRoom tries. A store that takes no swap gives nothing else.
const maxDoubts = 3

// withRoom runs a commit that adds a layer, merging two first for as long as the table is at its limit.
func (w Work) withRoom(ctx context.Context, operation schema.Operation, commit func(context.Context) (catalog.Version, error)) (catalog.Version, error) {
	ctx, turn, endTurn := catalog.WithTurn(ctx, w.Store)
	defer endTurn()
	for merges, doubts := 0, 0; ; merges++ {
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
		// Whatever has refused this merge, or left it in doubt, the next attempt finds out.
		_, err = w.Compact(ctx, toMakeRoom(int(full)))
		if errors.Is(err, errs.ErrCommitUnknown) {
			doubts++
			if doubts < maxDoubts {
				continue
			}
			err = errors.New(err.Error()) // the caller's own commit has surely not landed
		}
		if err != nil && !errors.Is(err, errs.ErrConflict) {
			return catalog.Version{}, fmt.Errorf("%w; merging two failed: %w", full, err)
		}
	}
}
