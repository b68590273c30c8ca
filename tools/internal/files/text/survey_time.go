package text

type timeFacts struct {
	traits         timeTraits
	informalJSON   bool
	swappable      firstValue // is another date with day and month swapped
	shortYear      firstValue
	nanos          firstValue
	zoned, unzoned firstValue
	pastTimestamp  firstValue
}

func (s *Survey) tryTime(value []byte, at Place) (fits readings) {
	var found parsedTime
	for r := asDMY; r <= asYMD; r++ {
		if !s.tried.has(r) {
			continue
		}
		m, ok := scanTime(value, dateOrders[r])
		if !m.has(ordered) { // every order reads it alike
			found = m
			if ok {
				fits = s.tried & timeReadings
			}
			break
		}
		if ok && fits != 0 && m != found && !m.has(dotted) {
			s.times.swappable.see(value, at)
		}
		if ok {
			found = m
			fits |= 1 << r
		}
	}
	if fits != 0 {
		s.times.observe(&found, value, at)
	}
	return fits
}

func (f *timeFacts) observe(m *parsedTime, value []byte, at Place) {
	const timestampYears = 290_000 // either side of year 0, roughly
	f.traits |= m.traits
	if m.has(zoned) {
		f.zoned.see(value, at)
	} else {
		f.unzoned.see(value, at)
	}
	if m.has(shortYear) {
		f.shortYear.see(value, at)
	}
	if m.has(nanos) {
		f.nanos.see(value, at)
	}
	if m.year < -timestampYears || m.year > timestampYears {
		f.pastTimestamp.see(value, at)
	}
}
