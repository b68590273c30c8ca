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

// Guard judges one rebuild, against each base that its commit meets. It is for one goroutine.
type Guard struct {
	store   store.Store
	rebuild *census
	// base keeps what was read of an earlier base until the next rebuild or rollback. To read again after each append
	// might never get ahead of a stream.
	base *census
}

// New returns the Guard of a rebuild, staged or committed.
func New(st store.Store, rebuild catalog.Version) *Guard {
	return &Guard{store: st, rebuild: &census{store: st, version: rebuild}}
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

// Judge compares the rebuild with a version. It reads rows only where the indexes cannot decide. With an error it
// returns all that it could find nonetheless.
func (g *Guard) Judge(ctx context.Context, base catalog.Version) (Findings, error) {
	if g.base == nil || g.base.version.ResetVersion != base.ResetVersion {
		g.base = &census{store: g.store}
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
	return found, cmp.Or(lossErr, emptiedErr)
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

// exactRows is how far a count goes on once it has decided, so that a refusal can give the whole figure.
const exactRows = 10_000_000

// rowLoss returns a clause if the rebuild has under half the base's rows.
func (g *Guard) rowLoss(ctx context.Context) (string, error) {
	after := g.rebuild.version.Commit().Rows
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
	if g.rebuild.version.Commit().Rows == 0 {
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
	_, allNull, err := g.rebuild.splitByValues(ctx, nullable)
	if err != nil {
		return nil, err
	}
	emptied, _, err := g.base.splitByValues(ctx, allNull)
	return emptied, err
}
