package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/cistern/cistern/examples/internal/load"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

type fileRow struct {
	Edge         *int64     `cistern:"edge_id"`
	Time         *time.Time `cistern:"time"`
	Activity     *int64     `cistern:"activity_id"`
	ActivityType *string    `cistern:"activity_type"`
	Purpose      *string    `cistern:"purpose"`
}

// file is a user's traversals, in a table of their own, so that there may be more than fit in memory.
type file struct {
	table    *reader.Table
	rows     *reader.Rows[int64, fileRow]
	zoneless bool
}

// openFile reads a file into dir. The time's type is left to the file, which alone knows whether it has a zone.
func openFile(ctx context.Context, path, dir string, flags []string) (_ *file, err error) {
	options := load.Options{Flags: flags, Types: []string{"edge_id=int64", "activity_id=int64", "activity_type=string", "purpose=string"}}
	if err := load.Table(ctx, path, dir, options); err != nil {
		return nil, err
	}
	f := &file{}
	if f.table, err = reader.Open(ctx, store.Dir(dir), nil); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, f.Close())
		}
	}()
	kind, err := kindOfTime(f.table)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if kind != schema.Timestamp && kind != schema.TimestampNTZ {
		// Told the type, the command line names the first value that is not of it.
		options.Types = append(options.Types, "time=timestamp")
		return nil, errors.Join(
			fmt.Errorf("%s: every time must be like 2026-05-01 07:30:00, or every one like 2026-05-01T07:30:00-05:00", path),
			load.Table(ctx, path, dir, options))
	}
	f.zoneless = kind == schema.TimestampNTZ
	f.rows, err = reader.Bind[int64, fileRow](f.table)
	return f, err
}

func kindOfTime(table *reader.Table) (schema.Kind, error) {
	snapshot, err := table.Snapshot()
	if err != nil {
		return 0, err
	}
	defer snapshot.Close()
	info := snapshot.Info()
	i := slices.IndexFunc(info.Columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, "time") })
	switch {
	case i < 0:
		return 0, errors.New(`there is no column "time"`)
	case info.Rows == 0:
		return 0, errors.New("there are no rows")
	}
	return info.Columns[i].Type.Kind, nil
}

func (f *file) Close() error { return f.table.Close() }

// traversals yields the rows in the file's order. Times with no zone of their own are those of zone.
func (f *file) traversals(ctx context.Context, zone *time.Location) iter.Seq2[traversal, error] {
	return func(yield func(traversal, error) bool) {
		for row, err := range f.rows.Scan(ctx, reader.Query{}) {
			var t traversal
			if err == nil {
				t, err = row.traversal()
			}
			if err == nil && f.zoneless {
				t.Time, err = whenClocksShow(t.Time, zone)
			}
			if !yield(t, err) {
				return
			}
		}
	}
}

func (r fileRow) traversal() (traversal, error) {
	if r.Edge == nil || r.Time == nil || r.Activity == nil {
		return traversal{}, errors.New("edge_id, time and activity_id must all have values")
	}
	return traversal{*r.Edge, *r.Time, *r.Activity, label(r.ActivityType), label(r.Purpose)}, nil
}

func label(cell *string) string {
	if cell == nil {
		return ""
	}
	return strings.TrimSpace(*cell)
}
