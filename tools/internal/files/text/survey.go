package text

import (
	"bytes"
	"fmt"
	"math/bits"
	"net/netip"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/schema"
)

// Place is where a value came from.
type Place struct {
	File string
	Line int64 // 0 if the file has no lines
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s line %d", p.File, p.Line)
}

// reading is one way in which all of a column's values might be read. Any column can also be read as text.
type reading uint8

const (
	asBool reading = iota
	asPointNumber
	asCommaNumber
	asDMY
	asMDY
	asYMD
	asList
	asStruct
	readingCount
)

type readings uint8 // a bit for each reading

const (
	numberReadings readings = 1<<asPointNumber | 1<<asCommaNumber
	timeReadings   readings = 1<<asDMY | 1<<asMDY | 1<<asYMD
)

func (r readings) has(one reading) bool { return r&(1<<one) != 0 }

var (
	decimalMarks = [readingCount]byte{asPointNumber: '.', asCommaNumber: ','}
	dateOrders   = [readingCount]DateOrder{asDMY: DMY, asMDY: MDY, asYMD: YMD}
)

// Survey gathers, in constant space, what the values of one column have in common. Infer then settles its type.
type Survey struct {
	given  Spelling
	values int64

	tried    readings // those that still fit enough values to be worth trying
	broken   readings // those that some value does not fit
	hits     [readingCount]int64
	misfits  [readingCount]witness // the first value that broke each reading
	numbers  [2]numberFacts        // with a decimal point, and with a comma
	times    timeFacts
	element  *Survey
	fields   map[string]*Survey
	names    []string // of fields, as they were met
	budget   *int     // how many more fields the column's surveys may hold
	overflow bool     // the budget ran out, or values nest too deep
}

// witness is the first value that showed something.
type witness struct {
	quoted string
	at     Place
}

func (w *witness) seen() bool { return w.quoted != "" }

func (w *witness) see(value []byte, at Place) {
	if !w.seen() {
		*w = witness{Quote(value), at}
	}
}

func (w witness) String() string { return fmt.Sprintf("%s (%s)", w.quoted, w.at) }

type numberFacts struct {
	number                  // every trait seen, and the most digits
	finite          bool    // some value is more than a word
	marked          witness // has a mark or a separator
	markedWithComma bool
	code            witness // is likelier a label than a quantity
	accounting      witness
	pastInt64       witness
	pastUint64      bool
	pastFloat       witness // has more digits than a float64 keeps
	neverFloat      bool    // and cannot have been printed from one
	exponent        witness // in text other than JSON, where 12E3 may be a label
	addresses       int64   // how many are like 192.168.100.200
}

type timeFacts struct {
	traits         timeTraits
	informalJSON   bool
	swappable      witness // is another date with day and month swapped
	shortYear      witness
	nanos          witness
	zoned, unzoned witness
	pastTimestamp  witness
}

// NewSurvey returns a survey that considers only the readings that a spelling allows.
func NewSurvey(given Spelling) *Survey {
	budget := schema.MaxColumns
	s := &Survey{given: given, budget: &budget}
	for r := range readingCount {
		otherMark := decimalMarks[r] != 0 && given.DecimalMark != 0 && decimalMarks[r] != given.DecimalMark
		otherOrder := dateOrders[r] != "" && given.DateOrder != dateOrders[r] && (given.DateOrder != "" || r == asYMD)
		if !otherMark && !otherOrder {
			s.tried |= 1 << r
		}
	}
	return s
}

// Observe takes in a value that is not null. It keeps none of its bytes.
func (s *Survey) Observe(value []byte, at Place) {
	if s.tried == 0 {
		return
	}
	value = trim(value)
	var fits readings
	if s.tried&numberReadings != 0 {
		fits = s.tryNumber(value, at)
	}
	if fits == 0 && s.tried&timeReadings != 0 {
		fits = s.tryTime(value, at)
	}
	if fits == 0 && isAnyOf(value, "true", "false") {
		fits = 1 << asBool
	}
	s.count(fits, value, at)
}

// IsNumberOrTime reports whether a value is one in any spelling. A word such as NaN is not.
func IsNumberOrTime(value []byte) bool {
	if !bytes.ContainsAny(value, "0123456789") {
		return false
	}
	_, point := scanNumber(value, '.')
	_, comma := scanNumber(value, ',')
	_, dayFirst := scanTime(value, DMY)
	_, monthFirst := scanTime(value, MDY)
	return point || comma || dayFirst || monthFirst
}

func (s *Survey) count(fits readings, value []byte, at Place) {
	for rest := fits; rest != 0; rest &= rest - 1 {
		s.hits[bits.TrailingZeros8(uint8(rest))]++
	}
	for rest := ^fits &^ s.broken; rest != 0; rest &= rest - 1 {
		s.misfits[bits.TrailingZeros8(uint8(rest))].see(value, at)
	}
	s.broken |= ^fits
	// A broken reading is followed only while it fits most values, so that a note can name the odd one out.
	if s.values++; s.values%1024 == 0 {
		for r := range readingCount {
			if !s.fitsMost(r) {
				s.tried &^= 1 << r
			}
		}
	}
}

func (s *Survey) fitsMost(r reading) bool { return s.hits[r] > 0 && 2*s.hits[r] >= s.values }

func (s *Survey) tryNumber(value []byte, at Place) (fits readings) {
	if _, ok := bareInteger(value); ok && (value[0] != '0' || len(value) == 1) {
		for i := range s.numbers {
			s.numbers[i].finite, s.numbers[i].whole = true, max(s.numbers[i].whole, int32(len(value)))
		}
		return s.tried & numberReadings
	}
	for r := asPointNumber; r <= asCommaNumber; r++ {
		if s.tried.has(r) && s.numbers[r-asPointNumber].observe(value, decimalMarks[r], at) {
			fits |= 1 << r
			if facts := &s.numbers[r-asPointNumber]; facts.has(scientific) { // first true at the value that made it so
				facts.exponent.see(value, at)
			}
		}
	}
	return fits
}

const (
	float64Digits    = 15 // survive a trip through a float64
	shortestDigits   = 17 // are enough to spell any float64
	phoneNumberWidth = 7
)

func (f *numberFacts) observe(value []byte, mark byte, at Place) bool {
	n, ok := scanNumber(value, mark)
	if !ok {
		return false
	}
	if n.has(scientific) || n.whole+n.fraction > float64Digits {
		plain := n.plain(value, mark)
		if !n.has(scientific | fractional) {
			f.observeLongInteger(plain, at)
		} else if !f.observeLongFloat(plain, n, at) {
			return false
		}
	}
	if n.has(grouped) && mark == ',' && n.whole > 9 {
		if _, err := netip.ParseAddr(string(value)); err == nil {
			f.addresses++
		}
	}
	if n.has(fractional|grouped) && !f.markedWithComma {
		f.marked.see(value, at)
		f.markedWithComma = bytes.IndexByte(value, ',') >= 0
	}
	if n.has(leadingZero) || n.has(plus|spaced) && !n.has(fractional|scientific) && n.whole >= phoneNumberWidth {
		f.code.see(value, at)
	}
	if n.has(accounting) {
		f.accounting.see(value, at)
	}
	f.finite = f.finite || !n.has(nonFinite)
	f.number = number{f.traits | n.traits, max(f.whole, n.whole), max(f.fraction, n.fraction)}
	return true
}

// observeLongFloat reports whether a number is within the range of a float64.
func (f *numberFacts) observeLongFloat(plain []byte, n number, at Place) bool {
	c, err := floatCell(plain, schema.Float64)
	if err != nil {
		return false
	}
	var buffer [32]byte
	digits := appendDigits(buffer[:0], plain)
	changed := len(digits) > float64Digits && !printsAs(cell.Float64(c.Int), digits)
	long := len(digits) > shortestDigits
	if changed && long || !n.has(scientific) && (changed || long) {
		f.pastFloat.see(plain, at)
	}
	// Some runtimes print a float's last digit loosely, but none prints so many.
	f.neverFloat = f.neverFloat || changed && long
	return true
}

func (f *numberFacts) observeLongInteger(plain []byte, at Place) {
	c, err := integerCell(plain, schema.Int64)
	if err != nil {
		f.pastInt64.see(plain, at)
		if _, err := integerCell(plain, schema.Uint64); err != nil {
			f.pastUint64 = true
		}
	}
	if err != nil || c.Int > 1<<53 || c.Int < -1<<53 {
		f.pastFloat.see(plain, at)
		f.neverFloat = true
	}
}

func (s *Survey) tryTime(value []byte, at Place) (fits readings) {
	var found moment
	for r := asDMY; r <= asYMD; r++ {
		if !s.tried.has(r) {
			continue
		}
		m, ok := scanTime(value, dateOrders[r])
		if !m.has(ordered) { // every order reads it alike
			if found = m; ok {
				fits = s.tried & timeReadings
			}
			break
		}
		if ok && fits != 0 && m != found && !m.has(dotted) {
			s.times.swappable.see(value, at)
		}
		if ok {
			found, fits = m, fits|1<<r
		}
	}
	if fits != 0 {
		s.times.observe(&found, value, at)
	}
	return fits
}

func (f *timeFacts) observe(m *moment, value []byte, at Place) {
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
