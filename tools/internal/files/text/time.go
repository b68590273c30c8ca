package text

import (
	"bytes"
	"strings"
	"time"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// timeTraits are the ways in which a time differs from a bare date such as 2024-01-31.
type timeTraits uint8

const (
	hasClock    timeTraits = 1 << iota // has a time of day
	zoned                              // has an offset from UTC
	nanos                              // is finer than a microsecond
	informal                           // its date is not in ISO 8601's form
	ordered                            // its date was read by a DateOrder
	shortYear                          // its century is implied
	dotted                             // 31.01.2024
	versionLike                        // 2024.1.1
)

// parsedTime is a date or time as it was written.
type parsedTime struct {
	traits                       timeTraits
	year, month, day             int
	hour, minute, second, micros int
	offset                       int // seconds east of UTC
}

func (m *parsedTime) has(traits timeTraits) bool { return m.traits&traits != 0 }

// scanTime reports whether s is a date, with or without a time of day, in the given order if it needs one.
func scanTime(s []byte, order DateOrder) (m parsedTime, ok bool) {
	c := cursor{s}
	if !m.scanISODate(&c) && !m.scanDate(&c, order) || m.month < 1 || m.month > 12 || m.day < 1 {
		return m, false
	}
	if m.day > 28 && time.Date(m.year, time.Month(m.month), m.day, 0, 0, 0, 0, time.UTC).Day() != m.day {
		return m, false
	}
	if len(c.rest) == 0 {
		return m, true
	}
	c.take(',')
	if !c.take('T') && !c.take('t') && !c.spaces() {
		return m, false
	}
	return m, m.scanClock(&c) && m.scanZone(&c) && len(c.rest) == 0
}

// scanISODate is a short cut for the usual date. It takes nothing if it fails.
func (m *parsedTime) scanISODate(c *cursor) bool {
	s := c.rest
	if len(s) < len(time.DateOnly) || s[4] != '-' || s[7] != '-' {
		return false
	}
	century := twoDigits(s)
	year := twoDigits(s[2:])
	month := twoDigits(s[5:])
	day := twoDigits(s[8:])
	if century|year|month|day < 0 {
		return false
	}
	m.year = century*100 + year
	m.month = month
	m.day = day
	c.rest = s[len(time.DateOnly):]
	return true
}

// twoDigits returns the number at the start of s, or -1.
func twoDigits(s []byte) int {
	if len(s) < 2 || !isDigit(s[0]) || !isDigit(s[1]) {
		return -1
	}
	return int(s[0]-'0')*10 + int(s[1]-'0')
}

func (m *parsedTime) scanDate(c *cursor, order DateOrder) bool {
	sign := c.sign()
	first, firstWidth := c.digits()
	if firstWidth == 0 {
		return sign == 0 && m.scanNamedDate(c, 0)
	}
	separator := c.takeAny("-/. ")
	second, secondWidth := c.digits()
	if secondWidth == 0 {
		return sign == 0 && firstWidth <= 2 && first > 0 && m.scanNamedDate(c, first)
	}
	if separator == 0 || separator == ' ' || secondWidth > 2 || !c.take(separator) {
		return false
	}
	third, thirdWidth := c.digits()
	if firstWidth == 4 || sign != 0 && firstWidth > 4 {
		m.year = first
		m.month = second
		m.day = third
		if sign < 0 {
			m.year = -first
		}
		if separator != '-' || secondWidth != 2 || thirdWidth != 2 {
			m.traits |= informal
		}
		if separator == '.' && secondWidth+thirdWidth < 4 {
			m.traits |= versionLike
		}
		return thirdWidth <= 2
	}
	m.traits |= informal | ordered
	if separator == '.' {
		m.traits |= dotted
	}
	if sign != 0 || firstWidth > 2 {
		return false
	}
	switch order {
	case YMD:
		m.month = second
		m.day = third
		return thirdWidth <= 2 && m.setYear(first, firstWidth)
	case MDY:
		m.month = first
		m.day = second
	default:
		m.month = second
		m.day = first
	}
	return m.setYear(third, thirdWidth)
}

// scanNamedDate reads on from the month of 31-Jan-2024 or, if day is zero, of January 31, 2024.
func (m *parsedTime) scanNamedDate(c *cursor, day int) bool {
	c.spaces()
	m.month = monthNamed(c.word())
	if m.month == 0 {
		return false
	}
	skipPunctuation := func() { c.rest = bytes.TrimLeft(c.rest, "-/., ") }
	skipPunctuation()
	if day == 0 {
		day, _ = c.digits()
		skipPunctuation()
	}
	m.traits |= informal
	m.day = day
	return m.setYear(c.digits())
}

func monthNamed(word []byte) int {
	for month := time.January; month <= time.December && len(word) >= 3; month++ {
		if name := month.String(); len(word) <= len(name) && strings.EqualFold(string(word), name[:len(word)]) {
			return int(month)
		}
	}
	return 0
}

func (m *parsedTime) setYear(year, width int) bool {
	m.year = year
	if width == 2 {
		m.traits |= shortYear
		m.year = 1969 + (year+31)%100 // POSIX's window
	}
	return width == 2 || width == 4
}

func (m *parsedTime) scanClock(c *cursor) bool {
	m.traits |= hasClock
	if m.scanISOClock(c) {
		return m.hour < 24 && m.minute < 60 && m.second < 60
	}
	var width int
	if m.hour, width = c.digits(); width == 0 || width > 2 || !c.take(':') {
		return false
	}
	if m.minute, width = c.digits(); width != 2 {
		return false
	}
	if c.take(':') {
		if m.second, width = c.digits(); width != 2 || c.takeAny(".,") != 0 && !m.scanFraction(c) {
			return false
		}
	}
	c.spaces()
	ahead := *c
	if half := ahead.word(); isAnyOf(half, "am", "pm") {
		if m.hour < 1 || m.hour > 12 {
			return false
		}
		m.hour %= 12
		if isAnyOf(half, "pm") {
			m.hour += 12
		}
		*c = ahead
	}
	return m.hour < 24 && m.minute < 60 && m.second < 60
}

// scanISOClock is a short cut for a time to the second, with nothing but a Z after it. It takes nothing if it fails.
func (m *parsedTime) scanISOClock(c *cursor) bool {
	const length = len(time.TimeOnly)
	s := c.rest
	if len(s) < length || s[2] != ':' || s[5] != ':' || len(s) > length && string(s[length:]) != "Z" {
		return false
	}
	hour := twoDigits(s)
	minute := twoDigits(s[3:])
	second := twoDigits(s[6:])
	if hour|minute|second < 0 {
		return false
	}
	m.hour = hour
	m.minute = minute
	m.second = second
	c.rest = s[length:]
	return true
}

func (m *parsedTime) scanFraction(c *cursor) bool {
	width := countDigits(c.rest)
	for i := range max(width, 6) {
		switch {
		case i < 6 && i < width:
			m.micros = m.micros*10 + int(c.rest[i]-'0')
		case i < 6:
			m.micros *= 10
		case c.rest[i] != '0':
			m.traits |= nanos
		}
	}
	c.rest = c.rest[width:]
	return width > 0
}

func (m *parsedTime) scanZone(c *cursor) bool {
	c.spaces()
	if len(c.rest) == 0 {
		return true
	}
	m.traits |= zoned
	if name := c.word(); len(name) > 0 {
		return isAnyOf(name, "z", "utc", "gmt") // other names, such as IST, stand for several zones
	}
	sign := c.sign()
	hours, width := c.digits()
	minutes := 0
	if width == 4 {
		minutes = hours % 100
		hours /= 100
		width = 2
	} else if width == 2 && c.take(':') {
		minutes, width = c.digits()
	}
	m.offset = sign * (hours*60 + minutes) * 60
	return sign != 0 && width == 2 && hours < 24 && minutes < 60
}

func (p *Parser) parseTime(s []byte, kind schema.Kind) (cell.Cell, error) {
	m, ok := scanTime(s, p.DateOrder)
	if p.DateOrder == "" && m.has(ordered) {
		swapped, swappedOK := scanTime(s, MDY)
		if ok && swappedOK && swapped != m && !m.has(dotted) {
			return cell.Cell{}, ambiguousDate(s, "may have its day or its month first")
		}
		if !ok {
			m = swapped
			ok = swappedOK
		}
	}
	switch {
	case !ok:
		return cell.Cell{}, perhapsNull(s, errs.Invalid("%s is not a %s such as %s", Quote(s), kind, timeExamples[kind]))
	case m.has(shortYear) && p.DateOrder == "":
		return cell.Cell{}, ambiguousDate(s, "has a two-digit year")
	case m.has(nanos) && !p.DropNanos:
		return cell.Cell{}, errs.Invalid("%s %w", Quote(s), errs.ErrNanos)
	case kind != schema.Timestamp && m.offset != 0:
		return cell.Cell{}, errs.Invalid("%s has a zone, which a %s cannot hold", Quote(s), kind)
	case kind == schema.Date && m.hour|m.minute|m.second|m.micros != 0:
		return cell.Cell{}, errs.Invalid("%s has a time of day, which a date cannot hold", Quote(s))
	}
	if p.Exact {
		if err := p.checkTime(s, &m, kind); err != nil {
			return cell.Cell{}, err
		}
	}
	return cell.OfTime(m.instant(), kind)
}

// instant takes a time with no zone to be in UTC.
func (m *parsedTime) instant() time.Time {
	return time.Date(m.year, time.Month(m.month), m.day, m.hour, m.minute, m.second-m.offset, m.micros*1000, time.UTC)
}

var timeExamples = map[schema.Kind]string{
	schema.Date:         "2024-01-31",
	schema.Timestamp:    "2024-01-31T15:04:05Z",
	schema.TimestampNTZ: "2024-01-31T15:04:05",
}
