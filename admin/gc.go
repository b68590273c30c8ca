package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// NoGroup is your word that no reader serves the table in a group. Without it, GC refuses a table with editions.
	NoGroup bool
}

// ErrNeedsGroup says that GC was given a table that retains an edition: use GCGroup, or NoGroup. The error also matches ErrInvalid.
var ErrNeedsGroup = catalog.ErrNeedsGroup

// GCResult is what GC did or, in a dry run, would do.
type GCResult struct {
	// Commit is the one that GC made: nil in a dry run, or if none was needed.
	Commit *schema.Commit `json:"commit,omitempty"`
	// Held says that a hold kept anything from expiring.
	Held bool `json:"held"`
	// HeldBy names, for a group, the first of its tables that is held.
	HeldBy string `json:"held_by,omitempty"`
	// KeptForGroup counts the versions that are past the retention, but stay because the group may have served one within it.
	KeptForGroup int64 `json:"kept_for_group,omitempty"`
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
	terms, err := options.terms()
	if err != nil {
		return GCResult{}, err
	}
	collection, err := catalog.Collect(ctx, st, terms)
	result := resultOf(collection)
	if err == nil {
		err = result.sweep(ctx, st, collection.Garbage, terms.DryRun)
	}
	return result, err
}

// GCGroup is GC for all the tables of a group, in any order, and returns a result for each. Every table also keeps what
// the group has served within the retention, and all that is newer. While one of them is held, nothing expires in any.
// If they have no edition in common, the error is ErrNoEdition, and nothing is deleted.
//
// Nothing records a group's tables, so one that is left out is not protected. A list of one table is collected as by GC.
func GCGroup(ctx context.Context, tables []Member, options *GCOptions) ([]GCResult, error) {
	results := make([]GCResult, len(tables))
	terms, err := options.terms()
	if err != nil {
		return results, err
	}
	members, err := membersOf(tables)
	if err != nil {
		return results, err
	}
	collections, err := catalog.CollectGroup(ctx, members, terms)
	for i, collection := range collections {
		results[i] = resultOf(collection)
	}
	for i := 0; i < len(members) && err == nil; i++ {
		if err = results[i].sweep(ctx, members[i].Store, collections[i].Garbage, terms.DryRun); err != nil {
			err = fmt.Errorf("table %s: %w", members[i].Name, err)
		}
	}
	return results, err
}

func (o *GCOptions) terms() (catalog.CollectTerms, error) {
	o = cmp.Or(o, &GCOptions{})
	retain := *cmp.Or(o.Retain, new(DefaultRetention))
	if retain < 0 {
		return catalog.CollectTerms{}, errs.Invalid("the retention is %v, which is negative", retain)
	}
	return catalog.CollectTerms{Retain: retain, DryRun: o.DryRun, NoGroup: o.NoGroup}, nil
}

func resultOf(collection catalog.Collection) GCResult {
	result := GCResult{
		Held: collection.Held || collection.HeldBy != "", HeldBy: collection.HeldBy, KeptForGroup: collection.KeptForGroup,
		OldestVersion: collection.Oldest, Expired: collection.Expired, Deleted: []string{},
	}
	if collection.Commit != nil {
		result.Commit = new(collection.Commit.Commit())
	}
	return result
}

// sweep deletes a collection's garbage, and adds it to the result.
func (r *GCResult) sweep(ctx context.Context, st store.Store, garbage []string, dryRun bool) error {
	// An expired write is deleted even if this release cannot read it. Only its size is then unknown.
	writes, err := catalog.LoadWrites(ctx, st, catalog.FinishedWrites(garbage))
	if err != nil && !errors.Is(err, errs.ErrUnsupported) {
		return err
	}
	for _, batch := range referrersFirst(garbage) {
		if len(batch) > 0 && !dryRun {
			if err := st.Delete(ctx, batch); err != nil {
				return err
			}
		}
		r.Deleted = append(r.Deleted, batch...)
	}
	if dir, ok := st.(store.Dir); ok && !dryRun {
		removeEmptyWrites(dir)
	}
	slices.Sort(r.Deleted)
	for _, write := range writes {
		if write.Overlay == nil { // an overlay's layers are writes of their own, which may be staying
			r.Bytes += write.Commit().Bytes
		}
	}
	return nil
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
