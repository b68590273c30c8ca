package text

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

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
	facts
	counts
	given  Spelling
	isFork bool // it counts only some of the values, so cannot tell which readings fit most
	// SkipsNested leaves out what is within arrays and objects, so that Infer may not be used. It suits a column whose type is given.
	SkipsNested bool

	element   *Survey
	fields    []*Survey // as they were met
	names     []string  // of the fields
	positions map[string]int
	budget    *int // how many more fields the column's surveys may hold

	// known has the readings that fit each form of plain value that has been observed, since the last value of another
	// origin. Further values of the form need only be counted.
	known     [formCount]readings
	knownFrom origin
}

// facts are what the values have shown. A fact, once learnt, is never unlearnt.
type facts struct {
	// looksNull is the first value such as NA. Those are left out of the readings, to see what the rest are.
	looksNull firstValue
	nullText  string

	tried    readings                 // those that still fit enough values to be worth trying
	broken   readings                 // those that some value does not fit
	misfits  [readingCount]firstValue // the first value that broke each reading
	numbers  [2]numberFacts           // with a decimal point, and with a comma
	times    timeFacts
	overflow bool // the budget ran out, or values nest too deep
}

type counts struct {
	values    int64 // but for those that look null
	hits      [readingCount]int64
	addresses [2]int64 // values like 192.168.100.200, by decimal mark
}

// origin is the kind of file that a value is from.
type origin uint8

const (
	fromText origin = iota
	fromJSON
)

// firstValue remembers the first value that had some property, to quote in a message. Two are equal only if one is a
// copy of the other, or neither has seen a value.
type firstValue struct{ *sighting }

type sighting struct {
	quoted string
	at     Place
}

func (w *firstValue) seen() bool { return w.sighting != nil }

func (w *firstValue) see(value []byte, at Place) {
	if !w.seen() {
		w.sighting = &sighting{Quote(value), at}
	}
}

func (w firstValue) String() string {
	first := cmp.Or(w.sighting, &sighting{})
	return fmt.Sprintf("%s (%s)", first.quoted, first.at)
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
	if s.IsDone() {
		return
	}
	value = trim(value)
	form := scanPlain(value).form
	if s.countKnown(form, fromText) {
		return
	}
	var fits readings
	if s.tried&numberReadings != 0 {
		fits = s.tryNumber(value, at)
	}
	if fits == 0 && s.tried&timeReadings != 0 {
		fits = s.tryTime(value, at)
	}
	if fits == 0 && IsBool(value) {
		fits = 1 << asBool
	}
	s.remember(form, fromText, fits)
	s.count(fits, value, at)
}

// IsDone reports whether the column is so plainly text that no scalar can matter.
func (s *Survey) IsDone() bool { return s.tried == 0 }

// countKnown counts a value, if it has a form that can teach nothing more.
func (s *Survey) countKnown(f form, from origin) bool {
	fits := s.known[f]
	if fits == 0 || from != s.knownFrom {
		return false
	}
	s.countFits(fits)
	return true
}

func (s *Survey) remember(f form, from origin, fits readings) {
	if from != s.knownFrom {
		clear(s.known[:])
		s.knownFrom = from
	}
	if f != notPlain {
		s.known[f] = fits
	}
}

// IsBool reports whether a value is true or false, in any letter case.
func IsBool(value []byte) bool { return isAnyOf(value, "true", "false") }

// Shape classifies numbers and times by whether they could share a column. Times, fractions, and whole numbers of each
// length get different results. It is 0 for any other value, including a word such as NaN.
func Shape(value []byte) int {
	const timeShape, fractionShape = -1, -2
	if scanPlain(value).isTime() {
		return timeShape
	}
	if !slices.ContainsFunc(value, isDigit) {
		return 0
	}
	for _, mark := range []byte{'.', ','} {
		switch n, ok := scanNumber(value, mark); {
		case ok && n.has(fractional|scientific):
			return fractionShape
		case ok:
			return int(n.whole)
		}
	}
	_, dayFirst := scanTime(value, DMY)
	_, monthFirst := scanTime(value, MDY)
	if dayFirst || monthFirst {
		return timeShape
	}
	return 0
}

// IsNumberOrTime reports whether a value is one in any spelling. A word such as NaN is not.
func IsNumberOrTime(value []byte) bool { return Shape(value) != 0 }

func (s *Survey) count(fits readings, value []byte, at Place) {
	if fits == 0 && LooksNull(value) {
		if !s.looksNull.seen() {
			s.looksNull.see(value, at)
			s.nullText = string(value)
		}
		return
	}
	for rest := ^fits &^ s.broken; rest != 0; rest &= rest - 1 {
		s.misfits[bits.TrailingZeros8(uint8(rest))].see(value, at)
	}
	s.broken |= ^fits
	s.countFits(fits)
}

// reviewEvery is how many values come between two reviews of the readings.
const reviewEvery = 1024

func (s *Survey) countFits(fits readings) {
	for rest := fits; rest != 0; rest &= rest - 1 {
		s.hits[bits.TrailingZeros8(uint8(rest))]++
	}
	s.values++
	if !s.isFork && s.values%reviewEvery == 0 {
		s.review()
	}
}

// review keeps trying a broken reading only while it fits most values, so that a note can name the outlier.
func (s *Survey) review() {
	for r := range readingCount {
		if s.tried.has(r) && !s.fitsMost(r) {
			s.tried &^= 1 << r
			clear(s.known[:])
		}
	}
}

func (s *Survey) fitsMost(r reading) bool { return s.hits[r] > 0 && 2*s.hits[r] >= s.values }
