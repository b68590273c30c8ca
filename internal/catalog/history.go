package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// parallelReads is how many small objects are read at once, to overlap a remote store's round trips.
const parallelReads = 32

// Ancestor reads an earlier version that v retains, or returns v itself.
func (v Version) Ancestor(ctx context.Context, st store.Store, number int64) (_ Version, err error) {
	if number < 1 || number > v.Version {
		return Version{}, fmt.Errorf("%w: %d; the table has versions %d to %d", errs.ErrNoVersion, number, v.Oldest, v.Version)
	}
	if number < v.Oldest {
		return Version{}, fmt.Errorf("%w: %s", errs.ErrNoVersion, v.expiredMessage(number))
	}
	for err == nil && v.Version != number {
		nearest := v.Ancestors[0]
		for _, ancestor := range v.Ancestors {
			if ancestor.Version() >= number {
				nearest = ancestor
			}
		}
		v, err = Load(ctx, st, nearest)
	}
	return v, err
}

// History returns the versions that v retains, newest first, down to but not including the one numbered after.
// It follows every ancestor at once, so n versions take O(log n) rounds of reads.
func (v Version) History(ctx context.Context, st store.Store, after int64) ([]Version, error) {
	return v.walk(ctx, st, after, func(from Version) []format.Ref { return from.Ancestors })
}

// walk is History for the versions that some of the ancestors lead to.
func (v Version) walk(ctx context.Context, st store.Store, after int64, follow func(from Version) []format.Ref) (history []Version, err error) {
	if v.Version <= after {
		return nil, nil
	}
	wanted := map[int64]bool{}
	for round := []Version{v}; len(round) > 0; {
		history = append(history, round...)
		var refs []format.Ref
		for _, version := range round {
			for _, ref := range follow(version) {
				if number := ref.Version(); number > after && number >= v.Oldest && !wanted[number] {
					wanted[number] = true
					refs = append(refs, ref)
				}
			}
		}
		round, err = readEach(ctx, refs, func(ctx context.Context, ref format.Ref) (Version, error) { return Load(ctx, st, ref) })
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(history, func(a, b Version) int { return cmp.Compare(b.Version, a.Version) })
	return history, nil
}

// cannotHavePublished reports whether v's manifest alone proves that no version in (after, v] published the write.
func (v Version) cannotHavePublished(writeID string, after int64) bool {
	between := max(v.Version-after-1, 0)
	return v.WriteID != writeID && between <= int64(len(v.RecentWrites)) && !slices.Contains(v.RecentWrites[:between], format.WriteCRC(writeID))
}

// RowsOrigin reads the commit that made the rows of a version or, if v no longer retains that, the oldest that has them.
func (v Version) RowsOrigin(ctx context.Context, st store.Store, number int64) (Version, error) {
	version, err := v.Ancestor(ctx, st, number)
	if err != nil {
		return Version{}, err
	}
	return version.Ancestor(ctx, st, max(version.RowsVersion, v.Oldest))
}

// RowsBefore reads the version that made the rows which the table served just before other's.
func (v Version) RowsBefore(ctx context.Context, st store.Store, other Version) (Version, error) {
	if other.RowsVersion == 1 {
		return Version{}, fmt.Errorf("%w: the table had no rows before those of version 1", errs.ErrNoVersion)
	}
	return v.RowsOrigin(ctx, st, other.RowsVersion-1)
}

// CheckKept returns ErrNoVersion if a version or a write has expired, so that its files may be gone.
func CheckKept(ctx context.Context, st store.Store, source Version) error {
	current, err := Current(ctx, st)
	if errors.Is(err, errs.ErrNoTable) {
		return nil
	}
	if err != nil {
		return err
	}
	return current.CheckKeeps(source)
}

// CheckKeeps is CheckKept as of v.
func (v Version) CheckKeeps(source Version) error {
	if reason := v.whyExpired(source); reason != "" {
		return fmt.Errorf("%w: %s", errs.ErrNoVersion, reason)
	}
	return nil
}

// CheckUnexpired returns the conflict that would refuse a write, if it has expired as of v.
func (v Version) CheckUnexpired(writeID string) error {
	staged := Version{Manifest: new(format.Manifest)}
	staged.WriteID = writeID
	if reason := v.whyExpired(staged); reason != "" {
		return errs.Conflict("%s", reason)
	}
	return nil
}

// whyExpired explains why, as of v, a version or a staged write has expired. It returns "" if it has not.
func (v Version) whyExpired(source Version) string {
	switch began := format.WriteBase(source.WriteID); {
	case source.Version == 0 && began < v.Watermark:
		return fmt.Sprintf("write %s has expired: it began at version %d, and collection keeps only the writes begun at %d or later",
			source.WriteID, began, v.Watermark)
	case source.Version > 0 && source.Version < v.Oldest:
		return v.expiredMessage(source.Version)
	default:
		return ""
	}
}

func (v Version) expiredMessage(number int64) string {
	return fmt.Sprintf("version %d has expired: the oldest that the table retains is %d", number, v.Oldest)
}
