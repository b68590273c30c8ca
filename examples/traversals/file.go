package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/cistern/cistern/examples/internal/input"
)

type fileRow struct {
	Edge         *int64  `cistern:"edge_id"`
	Time         any     `cistern:"time"` // a time.Time, but a file with no rows gives the column no such type
	Activity     *int64  `cistern:"activity_id"`
	ActivityType *string `cistern:"activity_type"`
	Purpose      *string `cistern:"purpose"`
}

// readTraversals gives add each row of a user's file. Times with no zone of their own are those of zone.
func readTraversals(ctx context.Context, file input.File, zone *time.Location, add func(traversal) error) error {
	table, err := file.OpenTimed(ctx, "time", zone, "edge_id=int64", "activity_id=int64", "activity_type=string", "purpose=string")
	if err != nil {
		return err
	}
	defer table.Close()
	return input.Each(ctx, table, func(row fileRow) error {
		at, timed := row.Time.(time.Time)
		if row.Edge == nil || !timed || row.Activity == nil {
			return errors.New("edge_id, time and activity_id must all have values")
		}
		at, err := table.Moment(at)
		if err != nil {
			return err
		}
		return add(traversal{*row.Edge, at, *row.Activity, label(row.ActivityType), label(row.Purpose)})
	})
}

func label(cell *string) string {
	if cell == nil {
		return ""
	}
	return strings.TrimSpace(*cell)
}
