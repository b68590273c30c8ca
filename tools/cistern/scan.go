package main

import (
	"context"
	"math"

	"github.com/spf13/cobra"
)

// scanFlags choose a scan's rows.
type scanFlags struct {
	*selectFlags
	limit uint64
}

func newScan(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan TABLE [PREFIX... | --prefixes FILE]",
		Short: "Print rows in key order",
		Long: `Print every row in key order, or those whose key starts with a prefix: one argument for each of
the first key columns. --start and --end bound the key column that follows the prefix.

A --where is COL=V, with one of = != < <= > >=, or 'COL in A,B', 'COL is null' or 'COL is not null'.
Rows print as a table on a terminal, and otherwise as JSON Lines.`,
		Example: `  cistern scan roads --limit 10 --columns link_id,name,length
  cistern scan trips 4716 --start '2026-01-26 16:00' --end '2026-01-26 17:00'
  cistern scan roads --where 'lanes>=4' --where 'facility_type in primary,trunk'
  cistern scan roads --output roads.geojson --geometry geometry`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeTable,
	}
	f, flags := &scanFlags{selectFlags: addSelectFlags(cmd, "keep")}, cmd.Flags()
	flags.Uint64Var(&f.limit, "limit", 0, "print at most `N` rows")
	rows := addRowFlags(cmd)
	addVersionFlag(cmd)
	addRedisFlag(cmd, "read S3 through")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !flags.Changed("limit") {
			f.limit = math.MaxUint64
		}
		return c.withCachedTable(cmd, args[0], func(ctx context.Context, t *table) error { return f.scan(ctx, c, t, args[1:], rows) })
	}
	return cmd
}

func (f *scanFlags) scan(ctx context.Context, c *console, t *table, prefix []string, flags *rowFlags) error {
	where, err := f.conditions(t)
	if err != nil {
		return err
	}
	var total int64
	if len(where) == 0 && f.isWholeTable(prefix) && len(t.info.Layers) == 1 { // more layers may hide some of the stored rows
		total = int64(min(uint64(t.info.Rows), f.limit))
	}
	return flags.print(ctx, c, t, total, func(ctx context.Context, rows *anyRows, emit func([]any) error) error {
		left := f.limit
		for queries, err := range f.queries(ctx, c.stdin, t, prefix, where) {
			if err != nil || left == 0 {
				return err
			}
			for row, err := range rows.Scan(ctx, queries...) {
				if err != nil {
					return aboutTable(t.name, err)
				}
				left--
				if err := emit(row); err != nil || left == 0 {
					return err
				}
			}
		}
		return nil
	})
}
