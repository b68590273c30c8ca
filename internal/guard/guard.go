// Package guard finds what makes a rebuild look like a mistake: SPEC.md, section 10.10.
package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Guard judges one rebuild against each base that its commit is tried on. It is not safe for concurrent use.
type Guard struct {
	store   store.Store
	rebuild *liveRows
	// base caches what was read of the table, until a rebuild or rollback replaces its rows. Reading again after each
	// append might never catch up with a stream.
	base *liveRows
	// reuse is the finding on the rebuild's edition, once that is known. It lasts as long as base.
	reuse *string
}

// New returns the Guard of a rebuild, staged or committed.
func New(st store.Store, rebuild catalog.Version) *Guard {
	return &Guard{store: st, rebuild: &liveRows{store: st, version: rebuild}}
}

// Findings is what a rebuild would do to a table.
type Findings struct {
	// Emptied names the columns that have values in the table, and none in the rebuild.
	Emptied []string
	// Reasons has a clause for each thing that needs force.
	Reasons []string
	// Unchecked has a clause for each question that an error left open.
	Unchecked []string
}

// Judge compares the rebuild with a version. It reads rows only where the indexes cannot decide. Along with an error
// it returns whatever it did find.
func (g *Guard) Judge(ctx context.Context, base catalog.Version) (Findings, error) {
	if g.base == nil || g.base.version.ResetVersion != base.ResetVersion {
		g.base = &liveRows{store: g.store}
		g.reuse = nil
	}
	g.base.version = base

	found := Findings{Reasons: schemaChanges(base.Schema, g.rebuild.version.Schema)}
	// This comes first since it seldom reads rows, and a count may use up the caller's time.
	emptied, emptiedErr := g.emptied(ctx)
	loss, lossErr := g.rowLoss(ctx)
	if lossErr != nil {
		found.Unchecked = append(found.Unchecked, "whether it has under half the rows")
	}
	if emptiedErr != nil {
		found.Unchecked = append(found.Unchecked, "whether it leaves a column null in every row")
	}
	if loss != "" {
		found.Reasons = append(found.Reasons, loss)
	}
	found.Emptied = emptied
	for _, name := range found.Emptied {
		found.Reasons = append(found.Reasons, fmt.Sprintf("it leaves column %q null in every row, and the table has values in it", name))
	}
	reuse, reuseErr := g.editionReuse(ctx)
	if reuseErr != nil {
		found.Unchecked = append(found.Unchecked, "whether its edition is new")
	}
	if reuse != "" {
		found.Reasons = append(found.Reasons, reuse)
	}
	return found, cmp.Or(lossErr, emptiedErr, reuseErr)
}

func (g *Guard) editionReuse(ctx context.Context) (string, error) {
	if g.reuse == nil {
		reuse, err := g.base.version.EditionReuse(ctx, g.store, g.rebuild.version)
		if err != nil {
			return "", err
		}
		g.reuse = &reuse
	}
	return *g.reuse, nil
}

func schemaChanges(before, after *format.Schema) (reasons []string) {
	if !slices.EqualFunc(before.Key, after.Key, schema.Column.Equal) {
		reasons = append(reasons, fmt.Sprintf("it changes the key from (%s) to (%s)", before.DescribeKey(), after.DescribeKey()))
	}
	slotsAfter := before.SlotsIn(after)
	for at, column := range before.Columns {
		slot := before.Slots[at]
		switch slotAfter := slotsAfter[slot]; {
		case slotAfter < 0:
			reasons = append(reasons, dropped(column.Name, after))
		case slot < len(before.Key) && slotAfter < len(after.Key): // a change of key shows both types
		case !format.SameButForNulls(column.Type, after.Stored[slotAfter].Type):
			reasons = append(reasons, fmt.Sprintf("it changes column %q from %s to %s", column.Name, column.Type, after.Stored[slotAfter].Type))
		}
	}
	return reasons
}

func dropped(name string, after *format.Schema) string {
	if at, err := schema.Find(after.Columns, name); err == nil {
		return fmt.Sprintf("it drops column %q (it has %q)", name, after.Columns[at].Name)
	}
	return fmt.Sprintf("it drops column %q", name)
}

// exactRows is how many rows are counted even if fewer would decide, so that a refusal can give the exact figure.
const exactRows = 10_000_000

// rebuildRows returns how many rows the rebuild has. The layers of an incremental one hold more.
func (g *Guard) rebuildRows() int64 {
	if increment := g.rebuild.version.Increment; increment != nil && increment.Compared {
		return increment.Rows()
	}
	return g.rebuild.version.Commit().Rows
}

// rowLoss returns a clause if the rebuild has under half the base's rows.
func (g *Guard) rowLoss(ctx context.Context) (string, error) {
	after := g.rebuildRows()
	rows := g.base.rowBounds()
	if rows.least <= 2*after && 2*after < rows.most {
		var err error
		if rows, err = g.base.countRows(ctx, max(2*after+1, exactRows)); err != nil {
			return "", err
		}
	}
	switch {
	case rows.least <= 2*after:
		return "", nil
	case rows.least == rows.most:
		return fmt.Sprintf("it would leave %d rows of %d", after, rows.least), nil
	default:
		return fmt.Sprintf("it would leave %d rows of at least %d", after, rows.least), nil
	}
}

// emptied returns the columns that have a value in the base, and are null in all the rebuild's rows.
func (g *Guard) emptied(ctx context.Context) ([]string, error) {
	if g.rebuildRows() == 0 {
		return nil, nil
	}
	before, after := g.base.version.Schema, g.rebuild.version.Schema
	slotsBefore := after.SlotsIn(before)
	var nullable []string
	for at, column := range after.Columns {
		if column.Nullable && slotsBefore[after.Slots[at]] >= 0 {
			nullable = append(nullable, column.Name)
		}
	}
	_, allNull, err := g.rebuild.splitByHasValue(ctx, nullable)
	if err != nil {
		return nil, err
	}
	emptied, _, err := g.base.splitByHasValue(ctx, allNull)
	return emptied, err
}
