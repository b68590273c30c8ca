package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// maxRootCopyBytes is the most that a layer's roots may add up to, for its range index to carry them. Every reader
// fetches and keeps them all, so they must cost much less than the round trip that they save.
const maxRootCopyBytes = 256 << 10

// Stage writes the range index of finished data files. Anyone who sees the index may publish the write, so after a
// failure the data files are deleted only if the index certainly does not exist, or the write is unpublishable.
func Stage(ctx context.Context, st store.Store, index *format.RangeIndex) (catalog.Version, error) {
	index.Time = catalog.Now()
	if rootBytes(index) > maxRootCopyBytes {
		index.DropRootCopies()
	}
	data, err := index.Encode()
	if err == nil {
		ref := format.RefTo(format.RangeIndexPath(index.WriteID), data)
		if err = st.Create(ctx, ref.Path, bytes.NewReader(data)); err == nil {
			return catalog.Staged(index, ref), nil
		}
		if !errors.Is(err, store.ErrNotApplied) && !index.Unpublishable {
			return catalog.Version{}, fmt.Errorf("%w; write %s may be staged, so its files were kept", err, index.WriteID)
		}
	}
	Discard(ctx, st, index)
	return catalog.Version{}, err
}

func rootBytes(index *format.RangeIndex) (total int64) {
	for i := range index.Files {
		total += int64(index.Files[i].Root.Length)
	}
	return total
}

// Discard deletes a write that no commit names, or ever will.
func Discard(ctx context.Context, st store.Store, index *format.RangeIndex) {
	catalog.Discard(ctx, st, catalog.ObjectsOf(index)...)
}
