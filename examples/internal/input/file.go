// Package input reads what users give the examples: flags, places, times and files.
package input

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// File is a user's file. The `cistern` on PATH reads it, since that knows Parquet, JSON and the many ways to save a CSV.
type File struct {
	Path  string
	Flags []string // for `cistern build`, such as "--date-order=dmy"
}

// Table holds a file's rows in a temporary directory, so there may be more than fit in memory.
type Table struct {
	path, dir string
	table     *reader.Table
	zone      *time.Location // of its times, if they name none
}

// Open reads the file, which must have some columns, in any letter case. Each is given as "length=float64".
func (f File) Open(ctx context.Context, columns ...string) (*Table, error) {
	dir, err := os.MkdirTemp("", "cistern-input-")
	if err != nil {
		return nil, err
	}
	t := &Table{path: f.Path, dir: dir}
	if err = f.build(ctx, dir, columns); err == nil {
		t.table, err = reader.Open(ctx, store.Dir(dir), nil)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return t, nil
}

func (f File) build(ctx context.Context, dir string, columns []string) error {
	args := append([]string{"build", "--to", dir, "--row-number", "input_row", "--key", "input_row"}, f.Flags...)
	for _, column := range columns {
		args = append(args, "--type", column)
	}
	printed, err := exec.CommandContext(ctx, "cistern", append(args, "--", f.Path)...).CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		return fmt.Errorf("reading %s (flags for it go right after its name):\n%s", f.Path, strings.TrimSpace(string(printed)))
	}
	if err != nil {
		return fmt.Errorf("reading %s needs the command line, which `make build` puts in bin: %w", f.Path, err)
	}
	return nil
}

// OpenTimed is Open for a file that also has a column of times. If they name no zone, Moment puts them in the given one.
func (f File) OpenTimed(ctx context.Context, times string, zone *time.Location, columns ...string) (*Table, error) {
	// Given a type for the times, the command line would hide whether they had a zone.
	t, err := f.Open(ctx, columns...)
	if err != nil {
		return nil, err
	}
	info, err := t.table.Info()
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	has := func(kind schema.Kind) bool {
		return slices.ContainsFunc(info.Columns, func(c schema.Column) bool {
			return strings.EqualFold(c.Name, times) && (c.Type.Kind == kind || info.Rows == 0)
		})
	}
	if has(schema.TimestampNTZ) {
		t.zone = zone
	} else if !has(schema.Timestamp) {
		return nil, errors.Join(
			fmt.Errorf("%s: the column %q must have times that are all like 2026-01-26 16:00:00, or all like 2026-01-26T16:00:00+01:00", f.Path, times),
			// Now a type makes it name the first value that is no time, or the columns that there are.
			f.build(ctx, t.dir, append(slices.Clone(columns), times+"=timestamp")), t.Close())
	}
	return t, nil
}

// Moment returns the moment that one of the table's times means.
func (t *Table) Moment(cell time.Time) (time.Time, error) {
	if t.zone == nil {
		return cell, nil
	}
	return whenClocksShow(cell, t.zone)
}

// Close removes the table.
func (t *Table) Close() error { return errors.Join(t.table.Close(), os.RemoveAll(t.dir)) }

// Each calls use with the rows in the file's order, and adds the place to its error. A file with no rows is an error too.
// Rows that are []any need their columns named.
func Each[R any](ctx context.Context, t *Table, use func(R) error, columns ...string) error {
	rows, err := reader.Bind[int64, R](t.table, columns...)
	if err != nil {
		return fmt.Errorf("%s: %w", t.path, err)
	}
	number := 0
	for row, err := range rows.Scan(ctx, reader.Query{}) {
		number++
		if err == nil {
			err = use(row)
		}
		if err != nil {
			return fmt.Errorf("%s, row %d: %w", t.path, number, err)
		}
	}
	if number == 0 {
		return fmt.Errorf("%s has no rows", t.path)
	}
	return nil
}
