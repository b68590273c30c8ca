package admin

import (
	"context"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/verify"
	"github.com/cistern/cistern/store"
)

// Verify reads every byte of a version: a number, "edition=NAME", a staged write's id, or "" for the current one. It
// checks each checksum, each value, each row's order and partition, and that the indexes and filters lead to every row.
// It uses every core. Of several faults it reports the first, in the order of the layers, their files and their rows.
// A version that is collected meanwhile gives ErrNoVersion, not ErrCorrupt.
func Verify(ctx context.Context, st store.Store, version string) error {
	manifest, err := catalog.Resolve(ctx, st, version)
	if err != nil {
		return err
	}
	return explainIfExpired(ctx, st, verify.Version(ctx, st, manifest), manifest)
}
