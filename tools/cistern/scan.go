package main

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/query"
	untyped "github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/tools/internal/files/output"
)

// scanFlags choose a scan's rows.
type scanFlags struct {
	*selectFlags
	reverse   bool
	limit     uint64
	limitEach uint64
}

func newScan(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan TABLE [PREFIX... | --prefixes FILE]",
		Short: "Print rows in key order",
		Long: `Print every row in key order, or those whose key starts with a prefix: one argument for each of
the first key columns. --start or --after, and --end or --through, bound the key column that follows
the prefix. Repeat one to bound the next columns too, as for the page after a key.

A --where is COL=V, with one of = != < <= > >=, or 'COL in A,B', 'COL is null' or 'COL is not null'.
Rows print as a table on a terminal, and otherwise as JSON Lines.`,
		Example: `  cistern scan roads --limit 10 --columns link_id,name,length
  cistern scan trips 4716 --start '2026-01-26 16:00' --end '2026-01-26 17:00'
  cistern scan trips 4716 --through '2026-01-26 16:00' --reverse --limit 1
  cistern scan trips --prefixes buses.jsonl --reverse --limit-each 10
  cistern scan trips --after 4716 --after '2026-01-26 15:57:02' --limit 100
  cistern scan roads --where 'lanes>=4' --where 'facility_type in primary,trunk'
  cistern scan roads --output roads.geojson --geometry geometry`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeTable,
	}
	f := &scanFlags{selectFlags: addSelectFlags(cmd, "keep")}
	flags := cmd.Flags()
	flags.BoolVar(&f.reverse, "reverse", false, "print the rows of each prefix in descending key order")
	flags.Uint64Var(&f.limit, "limit", 0, "print at most `N` rows")
	flags.Uint64Var(&f.limitEach, "limit-each", 0, "print at most `N` rows for each prefix")
	rows := addRowFlags(cmd)
	addVersionFlag(cmd)
	addRedisFlag(cmd, "read S3 through")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.check(flags); err != nil {
			return usageFailure(cmd, err)
		}
		return c.withCachedTable(cmd, args[0], func(ctx context.Context, t *table) error { return f.scan(ctx, c, t, args[1:], rows) })
	}
	return cmd
}

func (f *scanFlags) check(flags *pflag.FlagSet) error {
	if flags.Changed("limit-each") && f.limitEach == 0 {
		return errors.New("--limit-each is 0, so no row would be printed: give at least 1, or leave it out")
	}
	if !flags.Changed("limit") {
		f.limit = math.MaxUint64
	}
	if !flags.Changed("limit-each") {
		f.limitEach = math.MaxUint64
	}
	return nil
}

func (f *scanFlags) scan(ctx context.Context, c *console, t *table, prefix []string, flags *rowFlags) error {
	where, err := f.conditions(t)
	if err != nil {
		return err
	}
	var total int64
	if len(where) == 0 && f.isWholeTable(prefix) && len(t.info.Layers) == 1 { // more layers may hide some of the stored rows
		total = int64(min(uint64(t.info.Rows), f.limit, f.limitEach))
	}
	return flags.print(ctx, c, t, total, func(ctx context.Context, rows *batch.Vectors, emit func(*batch.Vectors) error) error {
		left := int(min(f.limit, math.MaxInt))
		countAndEmit := func(rows *batch.Vectors) error {
			left -= rows.Len()
			return emit(rows)
		}
		scanWithin := func(queries []reader.Query, limitEach uint64) error {
			return t.read(ctx, countAndEmit, func(call *untyped.Call, emit func(*batch.Vectors) error) error {
				compiled, err := f.compile(call.Version().Schema, queries, limitEach)
				if err != nil {
					return err
				}
				return call.ScanFirstRows(ctx, compiled, left, rows, output.WriteBytes, emit)
			})
		}
		for queries, err := range f.queries(ctx, c.stdin, t, prefix, where) {
			if err != nil {
				return err
			}
			before := left
			err = scanWithin(queries, min(f.limitEach, uint64(left)))
			if wire.IsUnreadable(err) && left == before { // an older server knows no limits, and --limit can do without
				err = scanWithin(queries, f.limitEach)
			}
			if wire.IsUnreadable(err) {
				return fmt.Errorf("%w: the server may be too old for --reverse and --limit-each", err)
			}
			if err != nil || left == 0 {
				return err
			}
		}
		return nil
	})
}

// compile gives the queries their direction and their limit, which also bounds what is fetched.
func (f *scanFlags) compile(s *format.Schema, queries []reader.Query, limit uint64) ([]query.Query, error) {
	compiled := make([]query.Query, len(queries))
	for i, q := range queries {
		q.Reverse = f.reverse
		if limit <= math.MaxInt/2 { // no table has more
			q.Limit = int(limit)
		}
		if err := compiled[i].Compile(s, (*query.Spec)(&q)); err != nil {
			return nil, err
		}
	}
	return compiled, nil
}
