package main

import (
	"context"
	"fmt"
	"iter"
	"math"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// scanFlags choose a scan's rows.
type scanFlags struct {
	prefixFile string
	start, end *string // nil if not given, since the empty string is a bound too
	where      []string
	limit      uint64
	spelling   *text.Spelling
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
	f, flags := &scanFlags{}, cmd.Flags()
	flags.StringVar(&f.prefixFile, "prefixes", "", "read prefixes from `FILE`, a JSON array to a line; - is standard input")
	flags.Func("start", "begin at `V`, which is included", func(v string) error { f.start = &v; return nil })
	flags.Func("end", "stop at `V`, which is excluded", func(v string) error { f.end = &v; return nil })
	flags.StringArrayVar(&f.where, "where", nil, "keep the rows that meet `COND`; repeat it to require more")
	flags.Uint64Var(&f.limit, "limit", 0, "print at most `N` rows")
	completeFlag(cmd, "prefixes", completeFiles)
	completeFlag(cmd, "where", completeCondition)
	rows := addRowFlags(cmd)
	f.spelling = addKeySpelling(cmd)
	addVersionFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !flags.Changed("limit") {
			f.limit = math.MaxUint64
		}
		return withTable(cmd, args[0], func(ctx context.Context, t *table) error { return f.scan(ctx, c, t, args[1:], rows) })
	}
	return cmd
}

func (f *scanFlags) scan(ctx context.Context, c *console, t *table, prefix []string, flags *rowFlags) error {
	where := make([]reader.Cond, len(f.where))
	for i, condition := range f.where {
		var err error
		if where[i], err = parseCondition(condition, t.info.Columns, *f.spelling); err != nil {
			return fmt.Errorf("--where %q: %w", condition, err)
		}
	}
	var total int64
	if len(prefix) == 0 && len(where) == 0 && f.prefixFile == "" && f.start == nil && f.end == nil {
		total = int64(min(uint64(t.info.Rows), f.limit))
	}
	prefixes := keySource{columns: t.key, prefixes: true, args: prefix, file: f.prefixFile, spelling: *f.spelling}
	return flags.print(ctx, c, t, total, func(ctx context.Context, rows *anyRows, emit func([]any) error) error {
		left := f.limit
		for queries, err := range f.queries(t, prefixes.batches(ctx, c.stdin), where) {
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

// queries turns each batch of prefixes into a batch of queries.
func (f *scanFlags) queries(t *table, batches iter.Seq2[[]reader.Key, error], where []reader.Cond) iter.Seq2[[]reader.Query, error] {
	return func(yield func([]reader.Query, error) bool) {
		for prefixes, err := range batches {
			queries := make([]reader.Query, len(prefixes))
			for i := 0; i < len(prefixes) && err == nil; i++ {
				q := &queries[i]
				q.Prefix, q.Where = prefixes[i], where
				if q.From, err = f.parseBound(t, q.Prefix, "--start", f.start); err == nil {
					q.To, err = f.parseBound(t, q.Prefix, "--end", f.end)
				}
			}
			if !yield(queries, err) {
				return
			}
		}
	}
}

func (f *scanFlags) parseBound(t *table, prefix reader.Key, flag string, bound *string) (reader.Key, error) {
	if bound == nil {
		return nil, nil
	}
	if len(prefix) == len(t.key) {
		return nil, errs.Invalid("%s bounds the key column after the prefix, but %s is the whole key", flag, describeKey(prefix, t.key))
	}
	column := &t.key[len(prefix)]
	value, err := parseValue(*bound, &column.Type, *f.spelling)
	if err != nil {
		return nil, fmt.Errorf("%s bounds key column %q: %w", flag, column.Name, err)
	}
	return reader.Key{value}, nil
}
