package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/errs"
	untyped "github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/output"
	"github.com/cistern/cistern/tools/internal/selection"
)

const leastRowsForProgress = 256

// rowFlags say which columns get and scan print, how and where.
type rowFlags struct {
	columns []string
	file    string
	options output.Options
}

func addRowFlags(cmd *cobra.Command) *rowFlags {
	f := &rowFlags{}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.columns, "columns", nil, "print only the columns `A,B`, in that order")
	flags.StringVar(&f.options.Format, "format", "", "print as `F`: "+strings.Join(output.Formats(), ", "))
	flags.StringVarP(&f.file, "output", "o", "", "write to `FILE` or s3://BUCKET/KEY, whose extension can stand for --format")
	flags.StringVar(&f.options.Geometry, "geometry", "", "take GeoJSON's shapes from the WKT or WKB in `COL` (default geometry)")
	flags.BoolVar(&f.options.ExactCSV, "exact-csv", false, "put no apostrophe before CSV text that a spreadsheet would run")
	completeFlag(cmd, "columns", completeColumnList)
	completeFlag(cmd, "geometry", completeColumn)
	completeFlag(cmd, "output", completeFileName)
	completeChoices(cmd, "format", output.Formats()...)
	return f
}

// A rowProducer fills rows, and lends them to emit, any number of times.
type rowProducer func(ctx context.Context, rows *batch.Vectors, emit func(*batch.Vectors) error) error

// print writes the rows of a table that produce chooses. total is how many there will be, or 0 if that is unknown.
func (f *rowFlags) print(ctx context.Context, c *console, t *table, total int64, produce rowProducer) error {
	options, err := f.settle(t.info.Columns, terminalWidth(c.stdout.to) > 0)
	if err != nil {
		return err
	}
	rows, err := t.newVectors(options.Columns)
	if err != nil {
		return err
	}
	write := func(ctx context.Context, to io.Writer, width int) error {
		options.TerminalWidth = width
		options.ArrowStream = !f.toFile()
		w, err := output.New(to, options)
		if err != nil {
			return err
		}
		defer c.progress.clear()
		var done int64
		err = produce(ctx, rows, func(rows *batch.Vectors) error {
			done += int64(rows.Len())
			if f.toFile() && width == 0 && done >= leastRowsForProgress {
				c.progress.rows("writing", done, total)
			}
			return w.Write(rows)
		})
		if err != nil {
			return w.Abandon(err)
		}
		err = w.Close()
		if err == nil && w.Defused() > 0 {
			c.notef("note: an apostrophe was put before %s that a spreadsheet would run as a formula; "+
				"--exact-csv leaves text as it is", count(w.Defused(), "cell"))
		}
		return cmp.Or(err, ctx.Err())
	}
	if !f.toFile() {
		return write(ctx, c.stdout, terminalWidth(c.stdout.to))
	}
	return interruptibly(ctx, func(ctx context.Context) error {
		return replaceOutput(ctx, f.file, func(ctx context.Context, to io.Writer) error { return write(ctx, to, terminalWidth(to)) })
	})
}

// newVectors returns empty vectors for some of the table's columns.
func (t *table) newVectors(columns []schema.Column) (*batch.Vectors, error) {
	s := (*untyped.Snapshot)(t.Snapshot).Version().Schema
	slots, err := selection.Slots(s, columns)
	if err != nil {
		return nil, err
	}
	return batch.NewVectors(s, slots), nil
}

// read makes a call that gives rows to emit. The table is named in any error but emit's own.
func (t *table) read(ctx context.Context, emit func(*batch.Vectors) error, call func(*untyped.Call, func(*batch.Vectors) error) error) error {
	var emitErr error
	err := (*untyped.Snapshot)(t.Snapshot).Read(ctx, func(c *untyped.Call) error {
		return call(c, func(rows *batch.Vectors) error {
			emitErr = emit(rows)
			return emitErr
		})
	})
	return cmp.Or(emitErr, aboutTable(t.name, err))
}

func (f *rowFlags) toFile() bool { return f.file != "" && f.file != "-" }

// settle chooses the format and the columns.
func (f *rowFlags) settle(all []schema.Column, onTerminal bool) (options output.Options, err error) {
	options = f.options
	options.Format = cmp.Or(strings.ToLower(options.Format), output.FormatOf(withoutQuery(f.file)))
	switch {
	case options.Format != "":
	case options.Geometry != "":
		options.Format = output.GeoJSON
	case f.toFile():
		return options, errs.Invalid("the name %s does not say which format to write: pass --format", f.file)
	case onTerminal:
		options.Format = output.Table
	default:
		options.Format = output.JSONL
	}
	if options.Columns, err = selection.Columns(all, f.columns); err != nil {
		return options, fmt.Errorf("--columns: %w", err)
	}
	if options.Format != output.GeoJSON {
		if options.Geometry != "" {
			return options, errs.Invalid("--geometry is for --format geojson, not %s", options.Format)
		}
		return options, nil
	}
	at, err := schema.Find(all, cmp.Or(options.Geometry, "geometry"))
	if err != nil {
		return options, fmt.Errorf("--geometry must name a column of WKT or WKB: %w", err)
	}
	options.Geometry = all[at].Name
	if !slices.ContainsFunc(options.Columns, all[at].Equal) {
		options.Columns = append(options.Columns, all[at])
	}
	return options, nil
}
