package main

import (
	"maps"
	"slices"
	"time"

	"github.com/cistern/cistern/examples/internal/input"
)

// month includes its start, and not its end.
type month struct{ start, end time.Time }

// monthSet holds each month as its first day in UTC, whatever the zone of the times that were added.
type monthSet map[time.Time]bool

func (s monthSet) add(t time.Time) {
	year, month, _ := t.Date()
	s[time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)] = true
}

// in returns the months in order, as they fall in a zone.
func (s monthSet) in(zone *time.Location) (months []month, _ error) {
	for _, first := range slices.SortedFunc(maps.Keys(s), time.Time.Compare) {
		start, err := input.Time(first.Format(time.DateOnly), zone)
		if err != nil {
			return nil, err
		}
		end, err := input.Time(first.AddDate(0, 1, 0).Format(time.DateOnly), zone)
		if err != nil {
			return nil, err
		}
		months = append(months, month{start, end})
	}
	return months, nil
}
