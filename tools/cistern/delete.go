package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	untyped "github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// deletion is one run of the verb.
type deletion struct {
	*console
	*selectFlags
	dryRun bool
	expect map[string]string
	asJSON *bool
}

// deleteSummary is what delete prints as JSON. A dry run has no commit.
type deleteSummary struct {
	DryRun  bool  `json:"dry_run"`
	Deleted int64 `json:"deleted"`
	*schema.Commit
}

func newDelete(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete TABLE PREFIX... | --prefixes FILE | --where COND",
		Short: "Delete rows by key, prefix or condition",
		Long: `Delete the rows that scan would print with the same prefix, bounds and conditions, of which there
must be at least one. A whole key is a prefix too. No bound may be repeated. It is safe beside appends.

The commit only hides the rows. Their values stay in the table's files until 'cistern compact --full'
and then 'cistern gc'.`,
		Example: `  cistern delete roads 42
  cistern delete trips 4716 --end 2026-01-01 --dry-run
  cistern delete trips --where 'operator=AMSY' --json
  printf '[42]\n[7]\n' | cistern delete roads --prefixes -`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeTable,
	}
	d := &deletion{console: c, selectFlags: addSelectFlags(cmd, "delete")}
	cmd.Flags().BoolVar(&d.dryRun, "dry-run", false, "change nothing, and count the rows")
	addExpectFlag(cmd, &d.expect)
	d.asJSON = addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := d.checkSelector(cmd, args[1:]); err != nil {
			return usageFailure(cmd, err)
		}
		return withTable(cmd, args[0], func(ctx context.Context, t *table) error { return d.run(ctx, t, args[1:]) })
	}
	return cmd
}

// checkSelector also refuses what a script's unset variable would turn into a wider delete than was meant.
func (d *deletion) checkSelector(cmd *cobra.Command, prefix []string) error {
	for _, b := range []bound{d.start, d.after, d.end, d.through} {
		if len(b.values) > 1 { // whoever means a later one to override, or a second range, would lose other rows
			return fmt.Errorf("%s is given %d times, but a delete takes it once: give the earlier key columns as a prefix", b.flag, len(b.values))
		}
	}
	switch {
	case cmd.Flags().Changed("prefixes") && d.prefixFile == "":
		return errors.New("--prefixes is empty: name a file, or - for standard input")
	case slices.Contains(d.start.values, ""):
		return errors.New("--start is empty, so it would leave no row out")
	case slices.Contains(d.after.values, ""):
		return errors.New("--after is empty, so it would leave hardly a row out")
	case len(d.where) == 0 && d.isWholeTable(prefix):
		return errors.New("say which rows to delete, with a prefix, --prefixes, --start, --after, --end, --through or --where")
	default:
		return nil
	}
}

func (d *deletion) run(ctx context.Context, t *table, prefix []string) error {
	if err := (*untyped.Snapshot)(t.Snapshot).Version().Manifest.CheckExpected(d.expect); err != nil {
		return aboutTable(t.name, err)
	}
	queries, err := d.allQueries(ctx, t, prefix)
	if err != nil {
		return err
	}
	summary := deleteSummary{DryRun: d.dryRun}
	d.progress.spin("selecting")
	if d.dryRun {
		summary.Deleted, err = countSelected(ctx, t, queries)
	} else if summary.Commit, err = deleteSelected(ctx, t, d.expect, queries); err == nil {
		summary.Deleted = summary.Written
	}
	d.progress.clear()
	if err != nil {
		return err
	}
	return d.show(t.name, summary)
}

// allQueries reads every prefix before any row is deleted, so that a bad line deletes nothing.
func (d *deletion) allQueries(ctx context.Context, t *table, prefix []string) (all []reader.Query, _ error) {
	where, err := d.conditions(t)
	if err != nil {
		return nil, err
	}
	for i, cond := range where {
		if lacksValue(cond, d.where[i]) {
			return nil, errs.Invalid("--where %q has no value, so it would select nearly every row: write '' for the empty string", d.where[i])
		}
	}
	for queries, err := range d.queries(ctx, d.stdin, t, prefix, where) {
		if err != nil {
			return nil, err
		}
		for _, q := range queries {
			if len(q.Prefix)+len(q.From)+len(q.After)+len(q.To)+len(q.Through)+len(q.Where) == 0 {
				return nil, errs.Invalid("--prefixes has the empty prefix [], which would delete every row")
			}
		}
		all = append(all, queries...)
	}
	return all, nil
}

// lacksValue reports whether a condition that was written with nothing after its operator is met by all other values.
func lacksValue(cond reader.Cond, written string) bool {
	binary, isBinary := cond.Value.([]byte)
	written = strings.TrimSpace(written)
	return (cond.Value == "" || isBinary && len(binary) == 0) && slices.Contains([]string{"!=", ">", ">="}, cond.Op) &&
		!strings.HasSuffix(written, "'") && !strings.HasSuffix(written, `"`)
}

func countSelected(ctx context.Context, t *table, queries []reader.Query) (rows int64, _ error) {
	if len(queries) == 0 {
		return 0, nil
	}
	err := interruptibly(ctx, func(ctx context.Context) (err error) {
		rows, err = admin.DryDelete(ctx, t.store, queries...)
		return aboutTable(t.name, err)
	})
	return rows, err
}

func deleteSelected(ctx context.Context, t *table, expect map[string]string, queries []reader.Query) (*schema.Commit, error) {
	if len(queries) == 0 {
		found := t.info.Commit
		found.Unchanged = true
		found.Written = 0
		return &found, nil
	}
	commit, err := commitIn(ctx, t.name, t.store, func(ctx context.Context, st store.Store) (schema.Commit, error) {
		// The queries were parsed for t's key and types, and a pipe may have taken long. After a rebuild or a
		// rollback they could mean other rows.
		current, err := catalog.Current(ctx, st)
		if err == nil {
			err = current.CheckNotReset(t.info.Version)
		}
		if err != nil {
			return schema.Commit{}, err
		}
		return admin.DeleteExpecting(ctx, st, expect, queries...)
	})
	if errors.Is(err, writer.ErrConflict) {
		err = &failure{error: err, code: exitRefused, advice: redoAdvice(ctx, t.store, t.name)}
	}
	return &commit, err
}

func (d *deletion) show(name string, s deleteSummary) error {
	rows := count(s.Deleted, "row")
	switch {
	case s.DryRun && *d.asJSON:
		return d.printJSON(s)
	case s.DryRun:
		d.printf("Would delete %s from %s.", rows, name)
		return nil
	case s.Unchanged:
		return d.reportOutcome(*s.Commit, s, *d.asJSON, fmt.Sprintf("Nothing to delete: no row of %s is selected.", name))
	}
	defer d.notef("note: the values stay in the table's files until 'cistern compact --full' and then 'cistern gc'")
	return d.reportOutcome(*s.Commit, s, *d.asJSON, fmt.Sprintf("Deleted %s from %s as version %d.", rows, name, s.Version))
}
