package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/cistern/cistern/examples/internal/input"
	"github.com/cistern/cistern/examples/internal/load"
	"github.com/cistern/cistern/reader"
)

// pointsFile has a row for each GPS point.
type pointsFile struct {
	path               string
	id, time, lon, lat string   // the names of its columns
	flags              []string // for `cistern build`
}

// activities reads the file. Times that name no zone are in the given one.
func (f pointsFile) activities(ctx context.Context, zone *time.Location) ([]activity, error) {
	dir, err := os.MkdirTemp("", "cistern-points-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	table, local, err := input.TimedFile(ctx, f.path, dir, f.time, load.Options{
		Types: []string{f.id + "=string", f.lon + "=float64", f.lat + "=float64"}, Flags: f.flags,
	})
	if err != nil {
		return nil, err
	}
	defer table.Close()
	rows, err := reader.Bind[int64, []any](table, load.RowNumber, f.id, f.time, f.lon, f.lat)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}

	var activities []activity
	index := map[string]int{}
	for row, err := range rows.Scan(ctx, reader.Query{}) {
		if err != nil {
			return nil, err
		}
		id, p, err := f.pointOf(row[1:])
		if err == nil && local {
			p.time, err = input.WhenClocksShow(p.time, zone)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, row %d: %w", f.path, row[0], err)
		}
		if _, seen := index[id]; !seen {
			index[id] = len(activities)
			activities = append(activities, activity{ID: id})
		}
		a := &activities[index[id]]
		a.Points = append(a.Points, p)
	}
	if len(activities) == 0 {
		return nil, fmt.Errorf("%s has no points", f.path)
	}
	return activities, nil
}

func (f pointsFile) pointOf(row []any) (id string, p point, err error) {
	id, _ = row[0].(string)
	id = strings.TrimSpace(id)
	for i, column := range []string{f.id, f.time, f.lon, f.lat} {
		if row[i] == nil || id == "" {
			return "", p, fmt.Errorf("%s is empty", column)
		}
	}
	p = point{row[1].(time.Time), row[2].(float64), row[3].(float64)}
	if p.lon == 0 && p.lat == 0 {
		return "", p, errors.New("0, 0 is what a receiver gives when it has no position: remove such rows")
	}
	return id, p, checkDegrees(p.lon, p.lat)
}
