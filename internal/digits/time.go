package digits

import "time"

const (
	secondsPerDay = 24 * 60 * 60
	microsPerDay  = secondsPerDay * 1e6

	// The days since 1970 of 0000-03-01 and 9999-12-31. Years are counted from March, so that a leap day comes last.
	firstDay = -719468
	lastDay  = 2932896
)

// AppendDate appends a count of days since 1970 as 2006-01-02. A year past 9999 gets a plus sign.
func AppendDate(dst []byte, days int64) []byte {
	if days < firstDay || days > lastDay {
		if days > 0 {
			dst = append(dst, '+')
		}
		return time.Unix(days*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
	}
	year, month, day := civil(uint32(days - firstDay))
	text := eight(uint64(year*1e4+month*100+day)) + zeros
	dst = appendFirst(dst, text, 4)
	return append(dst, '-', byte(text>>32), byte(text>>40), '-', byte(text>>48), byte(text>>56))
}

// civil finds the date that is some days after firstDay.
func civil(days uint32) (year, month, day uint32) {
	const daysIn400Years, daysIn4Years, daysIn5Months = 146097, 1461, 153
	century := (4*days + 3) / daysIn400Years
	days = (4*days + 3) % daysIn400Years / 4
	year = 100*century + (4*days+3)/daysIn4Years
	days = (4*days + 3) % daysIn4Years / 4
	month = (5*days+2)/daysIn5Months + 3
	day = (5*days+2)%daysIn5Months/5 + 1
	if month > 12 {
		year++
		month -= 12
	}
	return year, month, day
}

// AppendTimestamp appends a count of microseconds since 1970 as 2006-01-02T15:04:05.999999, with no zone.
func AppendTimestamp(dst []byte, micros int64) []byte {
	days := micros / microsPerDay
	micros %= microsPerDay
	if micros < 0 {
		days--
		micros += microsPerDay
	}
	dst = AppendDate(dst, days)

	seconds := uint32(uint64(micros) / 1e6)
	clock := eight(uint64(seconds/3600*1e6+seconds/60%60*1e3+seconds%60)) + zeros // hh0mm0ss
	const toColons = (':'-'0')<<16 | (':'-'0')<<40
	dst = appendFirst(append(dst, 'T'), clock+toColons, 8)

	fraction := eight(uint64(micros) % 1e6 * 100)
	if fraction == 0 {
		return dst
	}
	return appendFirst(append(dst, '.'), fraction+zeros, significant(fraction))
}
