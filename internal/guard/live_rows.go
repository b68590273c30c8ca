package guard

import (
	"context"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// liveRows answers questions about a version's live rows: from its indexes if it can, and otherwise by reading, once.
type liveRows struct {
	store   store.Store
	version catalog.Version

	counted  *bounds
	hasValue map[string]bool // by column, where that is known
}

// bounds are the inclusive limits of a count that may not be known exactly.
type bounds struct{ least, most int64 }

// rowBounds returns what the manifest shows of the number of rows.
func (c *liveRows) rowBounds() (rows bounds) {
	for _, layer := range c.version.Layers {
		rows.least = max(rows.least-layer.Dead, layer.Rows)
		rows.most += layer.Rows
	}
	return rows
}

// countRows counts rows by reading keys, and stops at limit.
func (c *liveRows) countRows(ctx context.Context, limit int64) (bounds, error) {
	if c.counted != nil {
		return *c.counted, nil
	}
	pass := engine.NewPass(c.store)
	defer pass.Close()
	rows, err := pass.Open(ctx, c.version)
	if err != nil {
		return bounds{}, err
	}
	count, err := rows.CountRows(ctx, limit)
	if err != nil {
		return bounds{}, err
	}
	c.counted = &bounds{count, count}
	if count == limit {
		c.counted.most = c.rowBounds().most
	}
	return *c.counted, nil
}

// splitByHasValue divides the named columns into those with a value in some row, and those that are all null.
func (c *liveRows) splitByHasValue(ctx context.Context, names []string) (valued, allNull []string, _ error) {
	if c.hasValue == nil {
		c.hasValue = map[string]bool{}
	}
	if err := c.learnFromCounts(ctx, c.unknownAmong(names)); err != nil {
		return nil, nil, err
	}
	if err := c.learnFromRows(ctx, c.unknownAmong(names)); err != nil {
		return nil, nil, err
	}
	for _, name := range names {
		if c.hasValue[name] {
			valued = append(valued, name)
		} else {
			allNull = append(allNull, name)
		}
	}
	return valued, allNull, nil
}

func (c *liveRows) unknownAmong(names []string) (unknown []string) {
	for _, name := range names {
		if _, known := c.hasValue[name]; !known {
			unknown = append(unknown, name)
		}
	}
	return unknown
}

// learnFromCounts fills in hasValue for the columns that the range indexes' value counts decide.
func (c *liveRows) learnFromCounts(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	indexes, err := c.version.LoadLayers(ctx, c.store)
	if err != nil {
		return err
	}
	values := make([]bounds, len(names))
	for at, layer := range c.version.Layers {
		own := valuesByColumn(indexes[at], layer.Rows)
		for i, name := range names {
			values[i].least = max(values[i].least-layer.Rows-layer.Dead, own[name].least) // each record may hide an older value
			values[i].most += own[name].most
		}
	}
	for i, name := range names {
		if values[i].least > 0 || values[i].most == 0 {
			c.hasValue[name] = values[i].least > 0
		}
	}
	return nil
}

// valuesByColumn returns how many of a layer's rows have a value in each of its columns.
func valuesByColumn(index *format.RangeIndex, rows int64) map[string]bounds {
	values := map[string]bounds{}
	for at, column := range index.Schema.Columns {
		switch {
		case len(index.ValueCounts) > 0:
			values[column.Name] = bounds{index.ValueCounts[at], index.ValueCounts[at]}
		case column.Nullable:
			values[column.Name] = bounds{0, rows}
		default:
			values[column.Name] = bounds{rows, rows}
		}
	}
	return values
}

func (c *liveRows) learnFromRows(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	pass := engine.NewPass(c.store)
	defer pass.Close()
	rows, err := pass.Open(ctx, c.version)
	if err != nil {
		return err
	}
	slots := make([]int, len(names))
	for i, name := range names {
		if slots[i], err = c.version.Schema.Slot(name); err != nil {
			return err
		}
	}
	found, err := rows.FindValues(ctx, slots)
	if err != nil {
		return err
	}
	for i, name := range names {
		c.hasValue[name] = found[i]
	}
	return nil
}
