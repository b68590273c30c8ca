package cell

import (
	"math"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

const secondsPerDay = 24 * 60 * 60

var earliest, latest = time.UnixMicro(math.MinInt64), time.UnixMicro(math.MaxInt64).Add(time.Microsecond - 1)

// OfTime returns the cell of a time as a date, timestamp or timestamp_ntz. A date or a timestamp_ntz is
// what a clock in the time's own zone shows. Times round down, to the day or the microsecond.
func OfTime(v time.Time, kind schema.Kind) (Cell, error) {
	shown := v
	if kind != schema.Timestamp {
		_, offset := v.Zone()
		shown = v.Add(time.Duration(offset) * time.Second)
	}
	if kind == schema.Date {
		days := shown.Unix() / secondsPerDay
		if shown.Unix()%secondsPerDay < 0 {
			days--
		}
		if Fits(days, kind) {
			return Cell{Int: days}, nil
		}
	} else if !shown.Before(earliest) && !shown.After(latest) {
		return Cell{Int: shown.UnixMicro()}, nil
	}
	return Cell{}, errs.Invalid("%s is outside the range of a %s", v, kind)
}

// Time undoes OfTime, in UTC.
func Time(stored int64, kind schema.Kind) time.Time {
	if kind == schema.Date {
		return time.Unix(stored*secondsPerDay, 0).UTC()
	}
	return time.UnixMicro(stored).UTC()
}
