// Package admin inspects, checks and publishes a table's versions. Its errors are those of packages reader
// and writer.
package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// History returns the table's commits, newest first.
func History(ctx context.Context, st store.Store) ([]schema.Commit, error) {
	current, err := catalog.Current(ctx, st)
	if err != nil {
		return nil, err
	}
	var commits []schema.Commit
	for version, err := range current.History(ctx, st, 0) {
		if err != nil {
			return nil, err
		}
		commits = append(commits, version.Commit())
	}
	return commits, nil
}

// Staged returns the finished writes that no commit has published, newest first.
func Staged(ctx context.Context, st store.Store) ([]schema.Commit, error) {
	commits, err := History(ctx, st)
	if err != nil && !errors.Is(err, errs.ErrNoTable) {
		return nil, err
	}
	published := make(map[string]bool, len(commits))
	for _, commit := range commits {
		published[commit.WriteID] = true
	}
	var staged []schema.Commit
	for path, err := range st.List(ctx, format.DataPrefix) {
		if err != nil {
			return nil, err
		}
		writeID := format.WriteOfRangeIndex(path)
		if writeID == "" || published[writeID] {
			continue
		}
		// A range index that is gone, or not whole, is that of a write that failed or has yet to finish.
		if write, err := catalog.LoadWrite(ctx, st, writeID); err == nil {
			staged = append(staged, write.Commit())
		} else if !errors.Is(err, errs.ErrCorrupt) && !errors.Is(err, errs.ErrNoVersion) {
			return nil, err
		}
	}
	slices.SortFunc(staged, func(a, b schema.Commit) int { return b.Time.Compare(a.Time) })
	return staged, nil
}

// PublishOptions waive Publish's checks.
type PublishOptions struct {
	// Force publishes a write that changes the key or loses over half the rows.
	Force bool
	// DiscardNewer publishes a write although others were committed after it began. Their rows stop being served.
	DiscardNewer bool
}

// Publish makes a staged write the table's next version. If a commit has already published it, Publish returns
// that commit and changes nothing. With ErrCommitUnknown it returns the commit that may have landed.
// options may be nil.
func Publish(ctx context.Context, st store.Store, writeID string, options *PublishOptions) (schema.Commit, error) {
	write, err := catalog.LoadWrite(ctx, st, writeID)
	if err != nil {
		return schema.Commit{}, err
	}
	version, err := catalog.Publish(ctx, st, write, catalog.Waivers(*cmp.Or(options, &PublishOptions{})))
	if err != nil && !errors.Is(err, errs.ErrCommitUnknown) {
		return schema.Commit{}, err
	}
	return version.Commit(), err
}
