package admin

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/guard"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Difference is how two versions or staged writes differ.
type Difference struct {
	// From and To have each side's rows, bytes and metadata. From is zero if nothing has been committed.
	From schema.Commit `json:"from,omitzero"`
	To   schema.Commit `json:"to"`
	// SameFiles says that both are made of the same files, and so have the same rows. Others may have too.
	SameFiles bool `json:"same_files"`

	// Columns are matched by name. One has changed if its type has, or whether it is nullable.
	Added   []schema.Column         `json:"added,omitempty"`
	Removed []schema.Column         `json:"removed,omitempty"`
	Changed []Change[schema.Column] `json:"changed,omitempty"`
	// Each of these lists column names, and is nil if both sides agree. Order is of the columns that both have.
	Order        *Change[[]string] `json:"order,omitempty"`
	Key          *Change[[]string] `json:"key,omitempty"`
	PartitionKey *Change[[]string] `json:"partition_key,omitempty"`

	// These are set only if To is a rebuild. Emptied names the columns that have values in From, and are null in all
	// To's rows. NeedsForce has a clause for each reason that the guards have to refuse To in place of From.
	Emptied    []string `json:"emptied,omitempty"`
	NeedsForce []string `json:"needs_force,omitempty"`
	// Unchecked has a clause for each guard that gave no answer, as for a damaged file, with the reason.
	Unchecked []string `json:"unchecked,omitempty"`
}

// Change is a value on each side of a Difference.
type Change[T any] struct {
	From T `json:"from"`
	To   T `json:"to"`
}

// Diff compares two versions, each a number, "edition=NAME" or a staged write's id. If to is "" it is the commit that
// made the current rows. If from is "" it is the version whose rows to replaced or, for a write's id, the current one. A staged
// append or delete stands for the current version with it on top. It reads only the rows that a rebuild's guards need.
func Diff(ctx context.Context, st store.Store, from, to string) (Difference, error) {
	return DiffWithin(ctx, st, from, to, math.MaxInt64)
}

// DiffWithin is Diff with a limit on the time that the guards may spend reading. Those that need more are Unchecked.
func DiffWithin(ctx context.Context, st store.Store, from, to string, limit time.Duration) (Difference, error) {
	before, after, err := resolveBoth(ctx, st, from, to)
	if err != nil {
		return Difference{}, err
	}
	if before.Manifest == nil {
		return Difference{To: after.Commit(), Added: after.Schema.Columns}, nil
	}
	d := Difference{
		From: before.Commit(), To: after.Commit(), SameFiles: slices.Equal(before.Layers, after.Layers),
		Key:          changeOfNames(before.Schema.Key, after.Schema.Key),
		PartitionKey: changeOfNames(before.Schema.PartitionKey, after.Schema.PartitionKey),
	}
	d.compareColumns(before.Schema.Columns, after.Schema.Columns)
	if after.Operation != schema.Rebuild {
		return d, nil
	}
	if err := d.judge(ctx, st, before, after, limit); err != nil {
		return Difference{}, err
	}
	return d, nil
}

// judge adds the guards' findings. It fails only if ctx has ended or a version has expired, since the rest of the
// comparison is useful without them.
func (d *Difference) judge(ctx context.Context, st store.Store, before, after catalog.Version, limit time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	found, err := guard.New(st, after).Judge(limited, before)
	d.Emptied = found.Emptied
	d.NeedsForce = found.Reasons
	if err == nil {
		return nil
	}
	err = explainIfExpired(ctx, st, err, before, after)
	if ctx.Err() != nil || errors.Is(err, errs.ErrNoVersion) {
		return err
	}
	reason := err.Error()
	if limited.Err() != nil && errors.Is(err, context.DeadlineExceeded) {
		reason = "it takes over " + limit.String() + " of reading"
	}
	for _, question := range found.Unchecked {
		d.Unchecked = append(d.Unchecked, question+": "+reason)
	}
	return nil
}

// resolveBoth resolves Diff's arguments. before has no manifest if after is a write to a table with no commits.
func resolveBoth(ctx context.Context, st store.Store, from, to string) (before, after catalog.Version, err error) {
	after, err = resolveOr(ctx, st, to, func(current catalog.Version) (catalog.Version, error) {
		return current.RowsOrigin(ctx, st, current.Version)
	})
	if err != nil {
		return before, after, err
	}
	before, err = resolveOr(ctx, st, from, func(current catalog.Version) (catalog.Version, error) {
		if after.Version == 0 {
			return current, nil
		}
		return current.RowsBefore(ctx, st, after)
	})
	if from == "" && after.Version == 0 && errors.Is(err, errs.ErrNoTable) {
		return catalog.Version{}, after, nil
	}
	return before, after, err
}

// explainIfExpired returns ErrNoVersion in place of an error about a missing object, if one of the versions has been collected.
func explainIfExpired(ctx context.Context, st store.Store, err error, versions ...catalog.Version) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, version := range versions {
		if expired := catalog.CheckKept(ctx, st, version); expired != nil {
			return expired
		}
	}
	return err
}

// resolveOr resolves a name or, for "", calls byDefault. A staged append or delete is shown on top of the current
// version.
func resolveOr(ctx context.Context, st store.Store, name string, byDefault func(catalog.Version) (catalog.Version, error)) (catalog.Version, error) {
	if name == "" {
		return catalog.ReadCurrent(ctx, st, byDefault)
	}
	named, err := catalog.Resolve(ctx, st, name)
	if err == nil && named.Unpublishable { // it was never staged, so only its commit means anything
		return catalog.ResolveAsListed(ctx, st, name)
	}
	if err != nil || named.Version > 0 || named.Operation == schema.Rebuild {
		return named, err
	}
	stacked, err := catalog.ReadCurrent(ctx, st, func(current catalog.Version) (catalog.Version, error) { return current.Preview(named) })
	if errors.Is(err, errs.ErrNoTable) {
		return named, nil
	}
	return stacked, err
}

func (d *Difference) compareColumns(before, after []schema.Column) {
	var keptBefore, keptAfter []schema.Column
	keptBefore, d.Removed = splitByPresence(before, byName(after))
	old := byName(before)
	keptAfter, d.Added = splitByPresence(after, old)
	for _, column := range keptAfter {
		if !column.Equal(old[column.Name]) {
			d.Changed = append(d.Changed, Change[schema.Column]{old[column.Name], column})
		}
	}
	d.Order = changeOfNames(keptBefore, keptAfter)
}

func byName(columns []schema.Column) map[string]schema.Column {
	named := make(map[string]schema.Column, len(columns))
	for _, column := range columns {
		named[column.Name] = column
	}
	return named
}

func splitByPresence(columns []schema.Column, others map[string]schema.Column) (present, absent []schema.Column) {
	for _, column := range columns {
		if _, ok := others[column.Name]; ok {
			present = append(present, column)
		} else {
			absent = append(absent, column)
		}
	}
	return present, absent
}

func changeOfNames(before, after []schema.Column) *Change[[]string] {
	if from, to := format.Names(before), format.Names(after); !slices.Equal(from, to) {
		return &Change[[]string]{from, to}
	}
	return nil
}
