package catalog

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// EditionPrefix starts the name of a version that is given by its edition.
const EditionPrefix = "edition="

// Follows reports whether v can be an earlier version, or come after it. If not, there is none, or the table was made
// again or restored.
func (v Version) Follows(earlier Version) bool {
	return earlier.Manifest != nil && v.TableID == earlier.TableID && (v.Version > earlier.Version || v.Ref == earlier.Ref)
}

// sameRun reports whether v is a version of another's table, with no rebuild or rollback between the two.
func (v Version) sameRun(other Version) bool {
	return v.Manifest != nil && v.TableID == other.TableID && v.ResetVersion == other.ResetVersion
}

// chain is a table's served chain: SPEC.md, section 10.13. It reads no further back than it is asked to, and only once.
type chain struct {
	store   store.Store
	current Version
	// before has what servedBefore gave for the versions with each ResetVersion.
	before map[int64]Version
}

// moveTo starts the chain at the version that is now current.
func (c *chain) moveTo(current Version) {
	if !current.Follows(c.current) {
		c.before = map[int64]Version{}
	}
	maps.DeleteFunc(c.before, func(reset int64, _ Version) bool { return reset < current.Oldest })
	c.current = current
}

// all yields the current version, and then the last one served before each earlier rebuild, with an edition or without.
// An error comes last.
func (c *chain) all(ctx context.Context) iter.Seq2[Version, error] {
	return func(yield func(Version, error) bool) {
		for link := c.current; link.Manifest != nil && link.Version >= c.current.Oldest && yield(link, nil); {
			reset := link.ResetVersion
			if _, known := c.before[reset]; !known {
				before, err := c.current.servedBefore(ctx, c.store, link)
				if err != nil {
					yield(Version{}, err)
					return
				}
				c.before[reset] = before
			}
			link = c.before[reset]
		}
	}
}

// find returns the chain's version of an edition, or else no manifest.
func (c *chain) find(ctx context.Context, edition string) (Version, error) {
	for link, err := range c.all(ctx) {
		if err != nil || link.Edition() == edition {
			return link, err
		}
	}
	return Version{}, nil
}

// servedBefore reads the last version before the rebuild that a link's rows come from, through any rollbacks.
// It returns no manifest if v does not retain that.
func (v Version) servedBefore(ctx context.Context, st store.Store, link Version) (_ Version, err error) {
	for link.ResetVersion > v.Oldest {
		if link, err = link.Ancestor(ctx, st, link.ResetVersion); err != nil {
			return Version{}, err
		}
		if link.Restored == 0 {
			return link.Ancestor(ctx, st, link.Version-1)
		}
		if link.Restored < v.Oldest {
			break
		}
		if link, err = link.Ancestor(ctx, st, link.Restored); err != nil {
			return Version{}, err
		}
	}
	return Version{}, nil
}

// runs reads, newest first, some of the versions that v retains: itself, and at least the last before each rebuild or
// rollback. So every edition is among them, rolled back or not.
func (v Version) runs(ctx context.Context, st store.Store) ([]Version, error) {
	return v.walk(ctx, st, 0, func(from Version) []format.Ref {
		// Of the ancestors that are not below the end of the run before, only the lowest is on the way there.
		below := slices.IndexFunc(from.Ancestors, func(ref format.Ref) bool { return ref.Version() < from.ResetVersion-1 })
		switch {
		case from.ResetVersion <= v.Oldest:
			return nil
		case below < 0:
			return from.Ancestors[len(from.Ancestors)-1:]
		default:
			return from.Ancestors[below-1:]
		}
	})
}

// newestWith reads the newest version that v retains with an edition, or else returns no manifest.
func (v Version) newestWith(ctx context.Context, st store.Store, edition string) (Version, error) {
	runs, err := v.runs(ctx, st)
	if at := slices.IndexFunc(runs, func(run Version) bool { return run.Edition() == edition }); at >= 0 {
		return runs[at], nil
	}
	return Version{}, err
}

// OfEdition reads the version that "edition=NAME" stands for, as of v.
func (v Version) OfEdition(ctx context.Context, st store.Store, edition string) (Version, error) {
	if err := format.CheckEdition(edition); err != nil {
		return Version{}, err
	}
	served := chain{store: st}
	served.moveTo(v)
	found, err := served.find(ctx, edition)
	if err == nil && found.Manifest == nil {
		found, err = v.newestWith(ctx, st, edition)
	}
	if err == nil && found.Manifest == nil {
		err = fmt.Errorf("%w: none that the table retains has the edition %s", errs.ErrNoVersion, edition)
	}
	return found, err
}

// Editions reads the name of each that v retains, whether or not it was rolled back.
func (v Version) Editions(ctx context.Context, st store.Store) (names []string, _ error) {
	runs, err := v.runs(ctx, st)
	for _, run := range runs {
		if run.Edition() != "" {
			names = append(names, run.Edition())
		}
	}
	return names, err
}

// EditionReuse returns a clause if v retains a version with a staged rebuild's edition, and otherwise "".
func (v Version) EditionReuse(ctx context.Context, st store.Store, rebuild Version) (string, error) {
	edition := rebuild.Edition()
	if edition == "" || rebuild.Version > 0 {
		return "", nil
	}
	earlier, err := v.newestWith(ctx, st, edition)
	if err != nil || earlier.Manifest == nil {
		return "", err
	}
	return fmt.Sprintf("its edition, %s, is already that of version %d, and each run needs its own", edition, earlier.Version), nil
}
