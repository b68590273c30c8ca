package cell

import (
	"math"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

const secondsPerDay = 24 * 60 * 60

const (
	microsPerSecond = 1_000_000
	// Every time within safeSeconds of 1970 is a timestamp; those of the next second out may be.
	safeSeconds = math.MaxInt64/microsPerSecond - 1
)

// OfTime returns the cell of a time as a date, timestamp or timestamp_ntz. A date or a timestamp_ntz is
// what a clock in the time's own zone shows. Times round down, to the day or the microsecond.
func OfTime(v time.Time, kind schema.Kind) (Cell, error) {
	seconds := v.Unix()
	if kind != schema.Timestamp {
		_, offset := v.Zone()
		seconds += int64(offset)
	}
	stored := seconds*microsPerSecond + int64(v.Nanosecond()/1000)
	fits := seconds >= -safeSeconds && seconds <= safeSeconds || time.UnixMicro(stored).Unix() == seconds
	if kind == schema.Date {
		stored = seconds / secondsPerDay
		if seconds%secondsPerDay < 0 {
			stored--
		}
		fits = Fits(stored, kind)
	}
	if !fits {
		return Cell{}, errs.Invalid("%s is outside the range of a %s", v, kind)
	}
	return Cell{Int: stored}, nil
}

// Time undoes OfTime, in UTC.
func Time(stored int64, kind schema.Kind) time.Time {
	if kind == schema.Date {
		return time.Unix(stored*secondsPerDay, 0).UTC()
	}
	return time.UnixMicro(stored).UTC()
}
