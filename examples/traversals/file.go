package main

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/cistern/cistern/examples/internal/input"
	"github.com/cistern/cistern/examples/internal/load"
	"github.com/cistern/cistern/reader"
)

type fileRow struct {
	Edge         *int64  `cistern:"edge_id"`
	Time         any     `cistern:"time"` // a time.Time, but a file with no rows gives the column no such type
	Activity     *int64  `cistern:"activity_id"`
	ActivityType *string `cistern:"activity_type"`
	Purpose      *string `cistern:"purpose"`
}

// file is a user's traversals, in a table of their own, so that there may be more than fit in memory.
type file struct {
	table *reader.Table
	local bool // whether its times have no zone
}

func openFile(ctx context.Context, path, dir string, flags []string) (*file, error) {
	table, local, err := input.TimedFile(ctx, path, dir, "time", load.Options{
		Flags: flags, Types: []string{"edge_id=int64", "activity_id=int64", "activity_type=string", "purpose=string"},
	})
	if err != nil {
		return nil, err
	}
	return &file{table, local}, nil
}

func (f *file) Close() error { return f.table.Close() }

// traversals yields the rows in the file's order. Times with no zone of their own are those of zone.
func (f *file) traversals(ctx context.Context, zone *time.Location) iter.Seq2[traversal, error] {
	return func(yield func(traversal, error) bool) {
		rows, err := reader.Bind[int64, fileRow](f.table)
		if err != nil {
			yield(traversal{}, err)
			return
		}
		for row, err := range rows.Scan(ctx, reader.Query{}) {
			var t traversal
			if err == nil {
				t, err = row.traversal()
			}
			if err == nil && f.local {
				t.Time, err = input.WhenClocksShow(t.Time, zone)
			}
			if !yield(t, err) {
				return
			}
		}
	}
}

func (r fileRow) traversal() (traversal, error) {
	at, timed := r.Time.(time.Time)
	if r.Edge == nil || !timed || r.Activity == nil {
		return traversal{}, errors.New("edge_id, time and activity_id must all have values")
	}
	return traversal{*r.Edge, at, *r.Activity, label(r.ActivityType), label(r.Purpose)}, nil
}

func label(cell *string) string {
	if cell == nil {
		return ""
	}
	return strings.TrimSpace(*cell)
}
