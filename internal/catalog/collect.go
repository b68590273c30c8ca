package catalog

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cistern/cistern/internal/errs"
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
	HeldBy       string   // in a group, the first table that is held
	KeptForGroup int64    // how many more versions would expire if the table had no group
}

// CollectTerms are admin.GCOptions.
type CollectTerms struct {
	Retain  time.Duration
	DryRun  bool
	NoGroup bool
}

// ErrNeedsGroup says that a table with editions was to be collected by itself.
var ErrNeedsGroup = errors.New("collect it with the rest of its group, or say that it has none")

// Collect advances the table's oldest version and watermark, if that achieves anything, and returns what may then be
// deleted. A dry run commits nothing, so its garbage must not be deleted. With ErrCommitUnknown only Commit is set.
func Collect(ctx context.Context, st store.Store, terms CollectTerms) (Collection, error) {
	known, err := listAndSurvey(ctx, st)
	if err != nil {
		return Collection{}, err
	}
	return collect(ctx, known, terms.DryRun, func() (expiry, error) {
		history := known.history
		named := slices.IndexFunc(history, func(v Version) bool { return v.Edition() != "" })
		if named >= 0 && !terms.NoGroup {
			return expiry{}, errs.Invalid("version %d has the edition %s, so a group may still serve an old version of this table: %w",
				history[named].Version, history[named].Edition(), ErrNeedsGroup)
		}
		if history[0].Held {
			return expiry{}, nil
		}
		now := Now()
		return expiry{watermark: watermark(history, cutoff(history, now, terms.Retain), now, terms.Retain), keepFrom: math.MaxInt64}, nil
	})
}

// expiry is how far a collection may go. With the zero value, nothing more expires.
type expiry struct {
	watermark int64
	keepFrom  int64  // this version stays, even if it is below the watermark
	heldBy    string // as in Collection
}

// collect is Collect for a listed table. On each attempt it moves the survey to the base, and then calls decide.
func collect(ctx context.Context, known *survey, dryRun bool, decide func() (expiry, error)) (Collection, error) {
	var plan Collection
	var needsCommit bool
	version, err := commitToExisting(ctx, known.store, func(base Version) (Version, error) {
		if err := known.moveTo(ctx, base); err != nil {
			return Version{}, err
		}
		allowed, err := decide()
		if err != nil {
			return Version{}, err
		}
		if plan, err = planCollection(ctx, known, base, allowed); err != nil {
			return Version{}, err
		}
		//fault:collect-needs-commit
		needsCommit = !dryRun && (plan.State != base.State || hasWriteBegunAt(base, known.listed))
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
func hasWriteBegunAt(base Version, listed []listedObject) bool {
	return !base.Held && slices.ContainsFunc(listed, func(object listedObject) bool {
		return object.version == base.Version && strings.HasPrefix(object.path, format.DataPrefix)
	})
}

func planCollection(ctx context.Context, known *survey, base Version, allowed expiry) (Collection, error) {
	history := known.history
	plan := Collection{State: base.State, HeldBy: allowed.heldBy}
	plan.Watermark = max(base.Watermark, allowed.watermark)
	plan.Oldest = oldestToRetain(history, min(plan.Watermark, allowed.keepFrom))
	plan.Expired = plan.Oldest - base.Oldest
	if allowed.keepFrom > 0 {
		plan.KeptForGroup = oldestToRetain(history, plan.Watermark) - plan.Oldest
	}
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
func watermark(history []Version, cutoff, now time.Time, retain time.Duration) (mark int64) {
	if retain == 0 {
		return history[0].Version + 1 // the version that this collection commits, whatever the clocks say
	}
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

// oldestToRetain returns the first version that is needed, or the earliest of the versions just before it that have the
// same layers. Keeping those costs only their manifests, and keeps the commit that made the rows in the history. It stops
// at a rebuild, or a table whose incremental rebuilds find no change would keep them all.
func oldestToRetain(history []Version, needed int64) int64 {
	at := min(int(max(history[0].Version-needed, 0)), len(history)-1)
	for at+1 < len(history) && history[at].Operation != schema.Rebuild && slices.Equal(history[at+1].Layers, history[at].Layers) {
		at++
	}
	return history[at].Version
}
