package tables

import (
	"context"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// arrival is when the newest of a version's rows were committed, by a rebuild or an append. Nothing else is a sign that
// a pipeline is alive: a delete brings no rows, and a rollback brings old ones.
type arrival struct {
	of catalog.Version
	at time.Time
}

// holdsFor reports whether a version has the same rows. The arrival may be nil.
func (a *arrival) holdsFor(v catalog.Version) bool {
	return a != nil && (a.of.Ref == v.Ref || v.Version > 0 && a.of.RowsVersion == v.RowsVersion && v.Follows(a.of))
}

// RowsAgeSeconds returns the time since the newest of the served rows were committed. It is not found while the table is
// closed, or until its history has first been read.
func (t *Table) RowsAgeSeconds() (_ float64, found bool) {
	known := t.arrival.Load()
	if known == nil || t.Served() == nil {
		return 0, false
	}
	return max(time.Since(known.at).Seconds(), 0), true
}

func bringsRows(operation schema.Operation) bool {
	return operation == schema.Rebuild || operation == schema.Append
}

// noteArrival takes the time from a version that is itself the arrival, which needs no read.
func (t *Table) noteArrival(v catalog.Version) {
	if v.Version == 0 || v.RowsVersion == v.Version && bringsRows(v.Operation) {
		t.arrival.Store(&arrival{v, v.Time})
	}
}

// findArrival brings the arrival up to the served version.
func (t *Table) findArrival(ctx context.Context) {
	known := t.arrival.Load()
	served := t.Served()
	if served == nil || known.holdsFor(served.Manifest) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	at, err := t.searchHistory(ctx, served, known)
	if err == nil { // or else the next poll tries again
		t.arrival.CompareAndSwap(known, &arrival{served.Manifest, at})
	}
}

func (t *Table) searchHistory(ctx context.Context, served *Version, known *arrival) (time.Time, error) {
	oldest := served.Manifest.Oldest
	if latest := t.latest.Load(); latest != nil {
		oldest = max(oldest, latest.Oldest)
	}
	for v := served.Manifest; !known.holdsFor(v); {
		var earlier int64
		switch {
		case v.RowsVersion < v.Version:
			earlier = v.RowsVersion
		case bringsRows(v.Operation):
			return v.Time, nil
		case v.Operation == schema.Rollback:
			earlier = v.Restored
		default:
			earlier = v.Version - 1
		}
		if known != nil && served.Manifest.Follows(known.of) && known.of.RowsVersion <= earlier && earlier <= known.of.Version {
			break
		}
		if earlier < max(oldest, 1) {
			return t.estimateArrival(ctx, served, known, oldest)
		}
		var err error
		v, err = v.Ancestor(ctx, t.Store, earlier)
		if err != nil {
			return time.Time{}, err
		}
	}
	return known.at, nil
}

// estimateArrival is for a version whose history has expired.
func (t *Table) estimateArrival(ctx context.Context, served *Version, known *arrival, oldest int64) (time.Time, error) {
	// Maintenance that came between two polls must not make a table young.
	if known != nil && served.Manifest.Follows(known.of) && served.Manifest.ResetVersion == known.of.ResetVersion {
		return newestLayer(served, known.at, isArrival), nil
	}
	// The arrival was before the oldest retained commit. Its rows are in its own layer, or one that a compaction wrote later.
	retained, err := served.Manifest.Ancestor(ctx, t.Store, min(max(oldest, 1), served.Manifest.Version))
	if err != nil {
		return time.Time{}, err
	}
	if written := newestLayer(served, time.Time{}, mayHoldArrival); !written.IsZero() && written.Before(retained.Time) {
		return written, nil
	}
	return retained.Time, nil
}

func isArrival(layer *format.RangeIndex) bool { return bringsRows(layer.Operation) }

func mayHoldArrival(layer *format.RangeIndex) bool {
	return isArrival(layer) || slices.ContainsFunc(layer.Files, func(f format.File) bool { return f.Rows > f.Dead })
}

// newestLayer returns when the last layer that counts was written, unless the time that it is given is later.
func newestLayer(v *Version, newest time.Time, counts func(*format.RangeIndex) bool) time.Time {
	indexes, _ := v.RangeIndexes()
	for _, index := range indexes {
		if counts(index) && index.Time.After(newest) {
			newest = index.Time
		}
	}
	return newest
}
