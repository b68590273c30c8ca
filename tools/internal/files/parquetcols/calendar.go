package parquetcols

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/cell"
)

// Spark's legacy calendar is Julian before 15 October 1582. Tables, like today's Spark, are Gregorian throughout. So
// an old value is rebased: it becomes the Gregorian day that has the same year, month and day.

const (
	sparkVersionKey = "org.apache.spark.version"
	sparkZoneKey    = "org.apache.spark.timeZone"
	legacyDatesKey  = "org.apache.spark.legacyDateTime"
	legacyINT96Key  = "org.apache.spark.legacyINT96"
)

// Days since 1970.
const (
	firstGregorianDay = -141427
	// Before 1900 the two calendars also disagree on the offsets of time zones.
	firstDayOf1900 = -25567
	// julianMarchOfYear0 starts a cycle of four Julian years that ends with a leap day.
	julianMarchOfYear0 = -719470
)

const secondsPerDay = 24 * 60 * 60

// ErrLegacyCalendar matches the error for a date or a time whose meaning is lost with the writer's settings.
var ErrLegacyCalendar = errors.New("cannot be rebased from Spark's legacy calendar")

// calendar is what a file says of how Spark wrote its dates and times.
type calendar struct {
	legacy      bool // dates, and times in INT64
	legacyINT96 bool
	unsure      bool   // whether it is legacy
	zone        string // the writer's, if it is recorded
}

func calendarOf(pairs metadata.KeyValueMetadata) (c calendar) {
	has := func(key string) bool { // a mark may have no value
		return slices.Contains(pairs.Keys(), key)
	}
	c.legacy = has(legacyDatesKey)
	c.legacyINT96 = has(legacyINT96Key)
	if zone := pairs.FindValue(sparkZoneKey); zone != nil {
		c.zone = *zone
	}
	var major, minor int
	version := pairs.FindValue(sparkVersionKey)
	if version == nil {
		version = new(string)
	}
	if _, err := fmt.Sscanf(*version, "%d.%d", &major, &minor); err == nil {
		c.legacy = c.legacy || major < 3
		c.legacyINT96 = c.legacyINT96 || major < 3 || major == 3 && minor < 1
	} else if !c.legacy && !c.legacyINT96 && has(sparkSchemaKey) {
		// Early Spark recorded no version, but other tools write its schema too.
		c.legacy = true
		c.legacyINT96 = true
		c.unsure = true
	}
	return c
}

// utcZones are the names of UTC, without "Etc/". In another zone, rebasing a time takes the JVM's own tables.
var utcZones = []string{"UTC", "UCT", "Universal", "Zulu", "Z", "GMT", "GMT0", "GMT+0", "GMT-0", "Greenwich", "+00:00"}

// rebasingDates wraps convert to accept days in the legacy calendar.
func (c calendar) rebasingDates(convert arrowconv.Converter[int64]) arrowconv.Converter[int64] {
	return func(day int64, out *cell.Cell) error {
		if day >= firstGregorianDay {
			return convert(day, out)
		}
		if c.unsure {
			return fmt.Errorf("a date before 1582 %w, since the file does not say which Spark wrote it", ErrLegacyCalendar)
		}
		return convert(rebaseDay(day), out)
	}
}

// rebasedTimes is rebasingTimes for all of a reader's values.
func (c calendar) rebasedTimes(stored arrowconv.Reader, unit time.Duration) arrowconv.Reader {
	since1900 := arrowconv.Within(firstDayOf1900*int64(24*time.Hour/unit), math.MaxInt64)
	return stored.Ints(since1900, c.rebasingTimes(unit, setInteger))
}

// rebasingTimes wraps convert to accept instants in the legacy calendar, counted in some unit.
func (c calendar) rebasingTimes(unit time.Duration, convert arrowconv.Converter[int64]) arrowconv.Converter[int64] {
	perDay := int64(24 * time.Hour / unit)
	inUTC := !c.unsure && slices.Contains(utcZones, strings.TrimPrefix(c.zone, "Etc/"))
	return func(count int64, out *cell.Cell) error {
		switch {
		case count >= firstDayOf1900*perDay:
			return convert(count, out)
		case !inUTC && c.zone == "":
			return fmt.Errorf("a time before 1900 %w, since the file does not record its writer's time zone", ErrLegacyCalendar)
		case !inUTC:
			return fmt.Errorf("a time before 1900 %w, since it was written in the time zone %s", ErrLegacyCalendar, c.zone)
		}
		day := floorDiv(count, perDay)
		if day >= firstGregorianDay {
			return convert(count, out)
		}
		if day < earliestRebasedDay {
			return fmt.Errorf("a time over 100,000 years ago %w", ErrLegacyCalendar)
		}
		return convert(count+(rebaseDay(day)-day)*perDay, out)
	}
}

// earliestRebasedDay keeps the arithmetic far from overflow.
const earliestRebasedDay = -100_000 * 366

// rebaseDay rebases a Julian day. A leap day that the Gregorian year lacks becomes 1 March, as it does in Spark.
func rebaseDay(day int64) int64 {
	const cycleDays = 4*365 + 1
	sinceYear0 := day - julianMarchOfYear0
	cycles := floorDiv(sinceYear0, cycleDays)
	inCycle := sinceYear0 - cycles*cycleDays
	yearInCycle := min(inCycle/365, 3)
	// From March to the end of February, the months of the two calendars are alike.
	year := 4*cycles + yearInCycle
	sinceMarch := inCycle - 365*yearInCycle
	return time.Date(int(year), time.March, 1+int(sinceMarch), 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
