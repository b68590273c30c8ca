package table

import (
	"context"
	"errors"
	"io/fs"

	"github.com/cistern/cistern/internal/tiers"
)

// Retry decides whether a read that has failed, and has given out no rows, is made again.
type Retry struct{ refreshed bool }

// Should reports true if a mirror's bad copy has been given up. It also does so, once, if an object is missing: that
// may belong to a version that has been replaced and collected, so it first looks for a new one.
func (r *Retry) Should(ctx context.Context, h Head, err error) bool {
	if errors.Is(err, tiers.ErrMirror) {
		return true
	}
	t := h.table
	if r.refreshed || t == nil || t.options.Version != "" || !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	r.refreshed = true
	t.follower.addStranded(1)
	defer t.follower.addStranded(-1)
	_ = t.Refresh(ctx) // if it fails, an earlier one may still have replaced the call's version
	return true
}
