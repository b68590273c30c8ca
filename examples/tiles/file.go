package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cistern/cistern/examples/internal/input"
)

// pointsFile has a row for each GPS point.
type pointsFile struct {
	input.File
	id, time, lon, lat string // the names of its columns
}

// activities reads the file. Times that name no zone are in the given one.
func (f pointsFile) activities(ctx context.Context, zone *time.Location) ([]activity, error) {
	table, err := f.OpenTimed(ctx, f.time, zone, f.id+"=string", f.lon+"=float64", f.lat+"=float64")
	if err != nil {
		return nil, err
	}
	defer table.Close()

	var activities []activity
	index := map[string]int{}
	err = input.Each(ctx, table, func(row []any) error {
		id, p, err := f.pointOf(row)
		if err != nil {
			return err
		}
		if p.time, err = table.Moment(p.time); err != nil {
			return err
		}
		if _, seen := index[id]; !seen {
			index[id] = len(activities)
			activities = append(activities, activity{ID: id})
		}
		a := &activities[index[id]]
		a.Points = append(a.Points, p)
		return nil
	}, f.id, f.time, f.lon, f.lat)
	return activities, err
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
	return id, p, checkOnMap(p.lon, p.lat)
}
