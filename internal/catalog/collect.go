package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Collection is what may be deleted, and why.
type Collection struct {
	format.State          // the table's, once the collection is committed
	Commit       *Version // nil if the table needed none
	Expired      int64    // how many versions the commit expires
	Garbage      []string // sorted; no later commit can name any of it
}

// Collect commits a new oldest version and watermark, if that is of any use, and returns what they let be deleted.
// A dry run commits nothing, and its garbage must not be deleted. With ErrCommitUnknown there is only the Commit.
func Collect(ctx context.Context, st store.Store, retain time.Duration, dryRun bool) (Collection, error) {
	// Listing comes first, so that no name is judged by the manifest of a table that was here before its own.
	paths, err := List(ctx, st, format.DataPrefix, format.ManifestPrefix)
	if err != nil {
		return Collection{}, err
	}
	var plan Collection
	var needsCommit bool
	known := newSurvey(st, paths)
	version, err := amend(ctx, st, func(base Version) (_ Version, err error) {
		if plan, err = planCollection(ctx, known, base, retain); err != nil {
			return Version{}, err
		}
		//fault:collect-needs-commit
		needsCommit = !dryRun && (plan.State != base.State || startsClock(base, paths))
		if !needsCommit {
			return base, nil
		}
		next, err := base.follow(schema.Collect, base)
		if err == nil {
			next.State = plan.State
		}
		return next, err
	})
	if err != nil {
		plan = Collection{}
	}
	if needsCommit && version.Manifest != nil {
		plan.Commit = &version
	}
	return plan, err
}

// List returns the sorted paths under some prefixes.
func List(ctx context.Context, st store.Store, prefixes ...string) ([]string, error) {
	listings, err := readEach(ctx, prefixes, func(ctx context.Context, prefix string) (paths []string, _ error) {
		for path, err := range st.List(ctx, prefix) {
			if err != nil {
				return nil, err
			}
			paths = append(paths, path)
		}
		return paths, nil
	})
	return slices.Sorted(slices.Values(slices.Concat(listings...))), err
}

// startsClock reports whether a write began at the current version. Only a later commit's time can show such a
// write to be old, and on an idle table there would never be one.
func startsClock(base Version, paths []string) bool {
	prefix := fmt.Sprintf("%s%d-", format.DataPrefix, base.Version)
	return !base.Held && slices.ContainsFunc(paths, func(path string) bool {
		return strings.HasPrefix(path, prefix) && format.PathVersion(path) == base.Version
	})
}

func planCollection(ctx context.Context, known *survey, base Version, retain time.Duration) (Collection, error) {
	if err := known.moveTo(ctx, base); err != nil {
		return Collection{}, err
	}
	history := known.history
	plan := Collection{State: base.State}
	if !base.Held {
		plan.Watermark = max(base.Watermark, watermark(history, retain))
		plan.Oldest = oldestToRetain(history, plan.Watermark)
	}
	plan.Expired = plan.Oldest - base.Oldest
	if err := known.readLayers(ctx, history[:base.Version-plan.Oldest+1]); err != nil {
		return Collection{}, err
	}
	newest := int64(-1)
	for _, object := range known.listed {
		//fault:below-watermark
		belowWatermark := object.version < plan.Watermark
		if belowWatermark && !known.isNamedFrom(object.path, plan.Oldest) {
			plan.Garbage = append(plan.Garbage, object.path)
			newest = max(newest, object.version)
		}
	}
	// A higher watermark that frees nothing is not worth a commit: each would be the reason for the next.
	if plan.Expired == 0 && newest < base.Watermark {
		plan.State = base.State
	}
	return plan, nil
}

// watermark returns the version that was current at the cutoff, or 0.
func watermark(history []Version, retain time.Duration) (mark int64) {
	if retain == 0 {
		return history[0].Version + 1 // the collection's own, whatever the clocks say
	}
	now := Now()
	cutoff := cutoff(history, now, retain)
	var marked time.Time
	for _, version := range slices.Backward(history) {
		switch {
		case version.Time.Sub(now) >= retain: // a fast clock, which must not stop collection until its date comes
		case marked.Sub(version.Time) >= retain: // a slow clock, so the commit may be new
		case version.Time.After(cutoff):
			return mark // later commits are younger still, whatever their dates
		default:
			mark = version.Version
			marked = version.Time
		}
	}
	return mark
}

// cutoff is one period ago or, after a hold that ended since, one period before the hold. So there is a whole period
// to publish what it kept waiting.
func cutoff(history []Version, now time.Time, retain time.Duration) time.Time {
	from := now
	justReleased := false
	for _, version := range history {
		if !version.Held {
			justReleased = now.Sub(version.Time).Abs() < retain
		} else if justReleased && version.Time.Before(from) {
			from = version.Time
		}
	}
	return from.Add(-retain)
}

// oldestToRetain returns the version at the watermark or, as they cost only their manifests, the first in the run
// before it with the same layers. So the commit that made the rows outlives any holds and collections after it.
func oldestToRetain(history []Version, watermark int64) int64 {
	at := min(int(max(history[0].Version-watermark, 0)), len(history)-1)
	for at+1 < len(history) && slices.Equal(history[at+1].Layers, history[at].Layers) {
		at++
	}
	return history[at].Version
}
