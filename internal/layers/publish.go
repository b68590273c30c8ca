package layers

import (
	"context"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/guard"
)

// Publish commits a finished write under the guards, making room for its layer if need be. batch is set if the
// write is a stream's.
func (w Work) Publish(ctx context.Context, write catalog.Version, waive catalog.Waivers, batch *catalog.Batch) (catalog.Version, error) {
	guards := guard.New(w.Store, write)
	publication := catalog.Publication{Write: write, Waivers: waive, Batch: batch}
	publication.Guard = func(base catalog.Version) ([]string, error) {
		found, err := guards.Judge(ctx, base)
		return found.Reasons, err
	}
	return w.withRoom(ctx, write.Operation, func(ctx context.Context) (catalog.Version, error) {
		return catalog.Publish(ctx, w.Store, publication)
	})
}
