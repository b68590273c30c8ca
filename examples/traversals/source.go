package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// traversal is one pass of an activity along an edge.
type traversal struct {
	Edge         int64     `cistern:"edge_id"`
	Time         time.Time `cistern:"time"` // when it entered the edge
	Activity     int64     `cistern:"activity_id"`
	ActivityType string    `cistern:"activity_type"`
	Purpose      string    `cistern:"purpose"`
}

// writeSource checks traversals, and leaves them in dir for Spark as a map matcher would: by activity.
// It returns the months that have some, in order.
func writeSource(ctx context.Context, dir string, rows iter.Seq2[traversal, error], on *roadMap, zone *time.Location) ([]month, error) {
	w, err := writer.New[traversal](ctx, store.Dir(dir), writer.Options{Key: []string{"activity_id", "time", "edge_id"}})
	if err != nil {
		return nil, err
	}
	defer w.Close()
	months, number := monthSet{}, 0
	for row, err := range rows {
		if number++; err == nil && on.edges[row.Edge] == nil {
			err = fmt.Errorf("the map has no edge %d", row.Edge)
		}
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", number, err)
		}
		months.add(row.Time.In(zone))
		if err := w.Add(ctx, row); err != nil {
			return nil, err
		}
	}
	if number == 0 {
		return nil, errors.New("there are no rows")
	}
	if _, err := w.Commit(ctx); err != nil {
		return nil, err
	}
	return months.in(zone)
}

func writeSuccessors(ctx context.Context, dir string, successors []successor) error {
	w, err := writer.New[successor](ctx, store.Dir(dir), writer.Options{Key: []string{"old_edge_id", "edge_id"}})
	if err != nil {
		return err
	}
	defer w.Close()
	if err := w.Add(ctx, successors...); err != nil {
		return err
	}
	_, err = w.Commit(ctx)
	return err
}
