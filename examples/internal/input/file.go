package input

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cistern/cistern/examples/internal/load"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// TimedFile reads a file with a column of times into a table in dir, and opens that. If the times name no zone they are
// local, and each is for WhenClocksShow.
func TimedFile(ctx context.Context, path, dir, times string, options load.Options) (_ *reader.Table, local bool, _ error) {
	// Given a type for the times, the command line would hide whether they had a zone.
	if err := load.Table(ctx, path, dir, options); err != nil {
		return nil, false, err
	}
	table, err := reader.Open(ctx, store.Dir(dir), nil)
	if err != nil {
		return nil, false, err
	}
	info, err := table.Info()
	if err != nil {
		return nil, false, errors.Join(err, table.Close())
	}
	has := func(kind schema.Kind) bool {
		return slices.ContainsFunc(info.Columns, func(c schema.Column) bool {
			return strings.EqualFold(c.Name, times) && (c.Type.Kind == kind || info.Rows == 0)
		})
	}
	if local = has(schema.TimestampNTZ); local || has(schema.Timestamp) {
		return table, local, nil
	}

	// Now a type makes it name the first value that is no time, or the columns that there are.
	options.Types = append(slices.Clone(options.Types), times+"=timestamp")
	return nil, false, errors.Join(
		fmt.Errorf("%s: the column %q must have times that are all like 2026-01-26 16:00:00, or all like 2026-01-26T16:00:00+01:00", path, times),
		table.Close(), load.Table(ctx, path, dir, options))
}
