package main

import (
	"fmt"
	"time"
)

// startOfDay is a day's first instant, which is not midnight where the clocks skip that.
func startOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	t := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if t.Hour() > 12 { // time.Date has settled on the evening before
		_, t = t.ZoneBounds()
	}
	return t
}

// startOfMonth is the first instant of the month that is some months after t's, in t's zone.
func startOfMonth(t time.Time, after int) time.Time {
	return startOfDay(t.Year(), t.Month()+time.Month(after), 1, t.Location())
}

// parseInstant reads a date, as its start in a zone, or a time with an offset of its own.
func parseInstant(text string, zone *time.Location) (time.Time, error) {
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return startOfDay(date.Year(), date.Month(), date.Day(), zone), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, fmt.Errorf("%q is neither a date like 2026-05-01 nor a time like 2026-05-01T07:00:00-05:00", text)
	}
	return t.In(zone), nil
}

// whenClocksShow returns an instant at which a zone's clocks show what those of UTC do at wall.
func whenClocksShow(wall time.Time, zone *time.Location) (time.Time, error) {
	t := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), zone)
	if t.Hour() != wall.Hour() || t.Minute() != wall.Minute() || t.Day() != wall.Day() {
		return t, fmt.Errorf("the clocks of %s skip %s: is --zone right?", zone, wall.Format(time.DateTime))
	}
	return t, nil
}
