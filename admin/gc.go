package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// DefaultRetention is how long GC keeps things unless told otherwise.
const DefaultRetention = 7 * 24 * time.Hour

// GCOptions configure GC.
type GCOptions struct {
	// Retain is how long a version is kept after it is replaced, and an unpublished write after the first commit
	// that follows its start. Make it longer than any build, and than any reader stays on one version.
	// nil is DefaultRetention. Zero, as new(time.Duration(0)), keeps only the current rows: writes under way are
	// then refused, and readers of earlier versions get errors.
	Retain *time.Duration
	// DryRun changes nothing, and reports what would be deleted.
	DryRun bool
}

// GCResult is what GC did or, in a dry run, would do.
type GCResult struct {
	// Commit is the one that GC made: nil in a dry run, or if none was needed.
	Commit *schema.Commit `json:"commit,omitempty"`
	// Held says that a hold kept anything from expiring.
	Held bool `json:"held"`
	// OldestVersion is the oldest that is still retained, and Expired counts those that no longer are.
	OldestVersion int64 `json:"oldest_version"`
	Expired       int64 `json:"expired"`
	// Deleted lists the objects, by their paths within the table.
	Deleted []string `json:"deleted"`
	// Bytes is the size of the finished writes among them. Nothing records that of an unfinished one.
	Bytes int64 `json:"bytes"`
}

// GC deletes the versions that were replaced longer ago than the retention, and the writes that were abandoned or
// left staged for as long. It is safe beside any other call: first it commits what has expired, and no later commit
// can name that. If it cannot read and understand all that the retained versions name, it deletes nothing.
//
// After an error the result has what was surely done, which may include the commit. The next call does the rest.
func GC(ctx context.Context, st store.Store, options *GCOptions) (GCResult, error) {
	options = cmp.Or(options, &GCOptions{})
	retain := *cmp.Or(options.Retain, new(DefaultRetention))
	if retain < 0 {
		return GCResult{}, errs.Invalid("the retention is %v, which is negative", retain)
	}
	collection, err := catalog.Collect(ctx, st, retain, options.DryRun)
	result := GCResult{Held: collection.Held, OldestVersion: collection.Oldest, Expired: collection.Expired, Deleted: []string{}}
	if collection.Commit != nil {
		result.Commit = new(collection.Commit.Commit())
	}
	if err != nil {
		return result, err
	}
	// An expired write is deleted even if this release cannot read it. Only its size is then unknown.
	writes, err := catalog.LoadWrites(ctx, st, catalog.FinishedWrites(collection.Garbage))
	if err != nil && !errors.Is(err, errs.ErrUnsupported) {
		return result, err
	}
	for _, batch := range referrersFirst(collection.Garbage) {
		if len(batch) > 0 && !options.DryRun {
			if err := st.Delete(ctx, batch); err != nil {
				return result, err
			}
		}
		result.Deleted = append(result.Deleted, batch...)
	}
	if dir, ok := st.(store.Dir); ok && !options.DryRun {
		removeEmptyWrites(dir)
	}
	slices.Sort(result.Deleted)
	for _, write := range writes {
		result.Bytes += write.Commit().Bytes
	}
	return result, nil
}

// referrersFirst puts data files last, so that an interrupted collection leaves no write that opens but cannot be
// read.
func referrersFirst(paths []string) [][]string {
	var referrers, files []string
	for _, path := range paths {
		if strings.HasSuffix(path, ".cst") {
			files = append(files, path)
		} else {
			referrers = append(referrers, path)
		}
	}
	return [][]string{referrers, files}
}
