package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/cistern/cistern/examples/roads"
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

// writeSource checks the user's traversals, or makes some up, and leaves them for Spark as a map matcher would: by activity.
// It returns the months that have some, in order.
func (in *inputs) writeSource(ctx context.Context, s settings, network roads.Network) ([]month, error) {
	w, err := writer.New[traversal](ctx, store.Dir(in.source), writer.Options{Key: []string{"activity_id", "time", "edge_id"}})
	if err != nil {
		return nil, err
	}
	defer w.Close()
	months := monthSet{}
	add := func(row traversal) error {
		if in.oldMap.edges[row.Edge] == nil {
			return fmt.Errorf("the map has no edge %d", row.Edge)
		}
		months.add(row.Time.In(s.zone))
		return w.Add(ctx, row)
	}
	if s.traversals.Path == "" {
		for row := range wander(network, s.activities, s.zone) {
			if err := add(row); err != nil {
				return nil, err
			}
		}
	} else if err := readTraversals(ctx, s.traversals, s.zone, add); err != nil {
		return nil, err
	}
	if _, err := w.Commit(ctx); err != nil {
		return nil, fmt.Errorf("%s: %w", cmp.Or(s.traversals.Path, "the made-up traversals"), err)
	}
	return months.in(s.zone)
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
