package input

import (
	"fmt"
	"strings"
	"time"
)

// Time reads a date, as its first moment in a zone, or a time, which is in that zone unless it has an offset.
func Time(text string, zone *time.Location) (time.Time, error) {
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		if moments := momentsAt(date, zone); len(moments) > 0 {
			return moments[0], nil
		}
		_, change := date.AddDate(0, 0, -1).In(zone).ZoneBounds() // the clocks skip midnight
		return change, nil
	}
	withT := strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if clock, err := time.Parse(layout, withT); err == nil {
			return whenClocksShow(clock, zone)
		}
		if moment, err := time.Parse(layout+"Z07:00", withT); err == nil {
			return moment.In(zone), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not like 2026-01-26, 2026-01-26T16:00 or 2026-01-26T16:00:00+01:00", text)
}

// whenClocksShow reads clock, which is in UTC, as a wall-clock time in a zone. It fails unless that is exactly one
// moment.
func whenClocksShow(clock time.Time, zone *time.Location) (time.Time, error) {
	switch moments := momentsAt(clock, zone); len(moments) {
	case 0:
		return time.Time{}, fmt.Errorf("the clocks of %s skip %s: is --zone right?", zone, clock.Format(time.DateTime))
	case 1:
		return moments[0], nil
	default:
		return time.Time{}, fmt.Errorf("the clocks of %s show %s twice: give times with their offsets", zone, clock.Format(time.DateTime))
	}
}

// momentsAt returns, in order, the moments at which a zone's clocks show a time. Near a clock change there may be none
// or two, and time.Date would guess.
func momentsAt(clock time.Time, zone *time.Location) (moments []time.Time) {
	for _, days := range []int{-1, 1} {
		_, offset := clock.AddDate(0, 0, days).In(zone).Zone()
		moment := clock.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := moment.Zone(); actual == offset && (moments == nil || !moment.Equal(moments[0])) {
			moments = append(moments, moment)
		}
	}
	return moments
}
