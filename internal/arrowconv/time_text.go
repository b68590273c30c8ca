package arrowconv

import (
	"bytes"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/internal/cell"
)

// Times and durations are written the same way in every unit, so files that differ in unit agree.

// formatTimeOfDay writes 01:02:03.5. The end of the day, which DuckDB and Postgres allow, is 24:00:00.
func formatTimeOfDay(unit arrow.TimeUnit) Converter[int64] {
	perDay := int64(24 * time.Hour / unit.Multiplier())
	var text []byte
	return func(count int64, c *cell.Cell) error {
		if count < 0 || count > perDay {
			return fmt.Errorf("%d%s from midnight is not a time of day", count, unit)
		}
		seconds, nanos := inSeconds(uint64(count), unit)
		text = fmt.Appendf(text[:0], "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
		text = appendFraction(text, nanos)
		*c = cell.Cell{Bytes: text}
		return nil
	}
}

// formatDuration writes seconds in the form of ISO 8601: PT90S, or -PT0.5S.
func formatDuration(unit arrow.TimeUnit) Converter[int64] {
	var text []byte
	return func(count int64, c *cell.Cell) error {
		sign := ""
		size := uint64(count)
		if count < 0 {
			sign = "-"
			size = -size
		}
		seconds, nanos := inSeconds(size, unit)
		text = fmt.Appendf(text[:0], "%sPT%d", sign, seconds)
		text = append(appendFraction(text, nanos), 'S')
		*c = cell.Cell{Bytes: text}
		return nil
	}
}

func inSeconds(count uint64, unit arrow.TimeUnit) (seconds, nanos uint64) {
	perSecond := uint64(time.Second / unit.Multiplier())
	return count / perSecond, count % perSecond * uint64(unit.Multiplier())
}

func appendFraction(text []byte, nanos uint64) []byte {
	if nanos == 0 {
		return text
	}
	return bytes.TrimRight(fmt.Appendf(text, ".%09d", nanos), "0")
}
