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

// Collection is the plan of one garbage collection.
type Collection struct {
	format.State          // the table's state once the collection is committed
	Commit       *Version // nil if no commit was needed
	Expired      int64    // how many versions the commit expires
	Garbage      []string // sorted; no later commit can name any of it
}

// Collect advances the table's oldest version and watermark, if that achieves anything, and returns what may then be
// deleted. A dry run commits nothing, so its garbage must not be deleted. With ErrCommitUnknown only Commit is set.
func Collect(ctx context.Context, st store.Store, retain time.Duration, dryRun bool) (Collection, error) {
	// List before loading the base. Otherwise, if the table were replaced in between, the new table's files would be
	// judged by the old table's manifest.
	paths, err := List(ctx, st, format.DataPrefix, format.ManifestPrefix)
	if err != nil {
		return Collection{}, err
	}
	var plan Collection
	var needsCommit bool
	known := newSurvey(st, paths)
	version, err := commitToExisting(ctx, st, func(base Version) (_ Version, err error) {
		if plan, err = planCollection(ctx, known, base, retain); err != nil {
			return Version{}, err
		}
		//fault:collect-needs-commit
		needsCommit = !dryRun && (plan.State != base.State || hasWriteBegunAt(base, paths))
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

// hasWriteBegunAt reports whether a write began at base. A write's age is measured by the commits after it, so on an
// idle table the collector must commit, or an abandoned write would never expire.
func hasWriteBegunAt(base Version, paths []string) bool {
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
		if belowWatermark && !known.isNeededFrom(object.path, plan.Oldest) {
			plan.Garbage = append(plan.Garbage, object.path)
			newest = max(newest, object.version)
		}
	}
	// Do not commit a higher watermark that frees nothing, or each collection's commit would cause the next one.
	if plan.Expired == 0 && newest < base.Watermark {
		plan.State = base.State
	}
	return plan, nil
}

// watermark returns the version that was current at the cutoff, or 0.
func watermark(history []Version, retain time.Duration) (mark int64) {
	if retain == 0 {
		return history[0].Version + 1 // the version that this collection commits, whatever the clocks say
	}
	now := Now()
	cutoff := cutoff(history, now, retain)
	var marked time.Time
	for _, version := range slices.Backward(history) {
		switch {
		case version.Time.Sub(now) >= retain: // written with a fast clock: skip it, or it would block collection until that date
		case marked.Sub(version.Time) >= retain: // written with a slow clock: skip it, since it may really be recent
		case version.Time.After(cutoff):
			return mark // later commits are younger still, whatever their dates
		default:
			mark = version.Version
			marked = version.Time
		}
	}
	return mark
}

// cutoff returns the time before which versions may expire: one retention period ago. If a hold was released within
// that period, it counts back from the start of the hold, so the writes that the hold blocked have time to be
// published.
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

// oldestToRetain returns the version at the watermark, or the earliest of the versions just before it that have the
// same layers. Keeping those costs only their manifests, and keeps the commit that made the rows in the history.
func oldestToRetain(history []Version, watermark int64) int64 {
	at := min(int(max(history[0].Version-watermark, 0)), len(history)-1)
	for at+1 < len(history) && slices.Equal(history[at+1].Layers, history[at].Layers) {
		at++
	}
	return history[at].Version
}
