package text

import (
	"bytes"
	"fmt"
	"math/bits"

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
	values int64 // but for those that look null
	// looksNull is the first value such as NA. Those are left out of the readings, to see what the rest are.
	looksNull firstValue
	nullText  string

	tried    readings // those that still fit enough values to be worth trying
	broken   readings // those that some value does not fit
	hits     [readingCount]int64
	misfits  [readingCount]firstValue // the first value that broke each reading
	numbers  [2]numberFacts           // with a decimal point, and with a comma
	times    timeFacts
	element  *Survey
	fields   map[string]*Survey
	names    []string // of fields, as they were met
	budget   *int     // how many more fields the column's surveys may hold
	overflow bool     // the budget ran out, or values nest too deep
}

// firstValue remembers the first value that had some property, to quote in a message.
type firstValue struct {
	quoted string
	at     Place
}

func (w *firstValue) seen() bool { return w.quoted != "" }

func (w *firstValue) see(value []byte, at Place) {
	if !w.seen() {
		*w = firstValue{Quote(value), at}
	}
}

func (w firstValue) String() string { return fmt.Sprintf("%s (%s)", w.quoted, w.at) }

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
	if fits == 0 && IsBool(value) {
		fits = 1 << asBool
	}
	s.count(fits, value, at)
}

// IsBool reports whether a value is true or false, in any letter case.
func IsBool(value []byte) bool { return isAnyOf(value, "true", "false") }

// Shape classifies numbers and times by whether they could share a column. Times, fractions, and whole numbers of each
// length get different results. It is 0 for any other value, including a word such as NaN.
func Shape(value []byte) int {
	const timeShape, fractionShape = -1, -2
	if !bytes.ContainsAny(value, "0123456789") {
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
	for rest := fits; rest != 0; rest &= rest - 1 {
		s.hits[bits.TrailingZeros8(uint8(rest))]++
	}
	for rest := ^fits &^ s.broken; rest != 0; rest &= rest - 1 {
		s.misfits[bits.TrailingZeros8(uint8(rest))].see(value, at)
	}
	s.broken |= ^fits
	// Keep trying a broken reading only while it fits most values, so that a note can name the outlier.
	s.values++
	if s.values%1024 == 0 {
		for r := range readingCount {
			if !s.fitsMost(r) {
				s.tried &^= 1 << r
			}
		}
	}
}

func (s *Survey) fitsMost(r reading) bool { return s.hits[r] > 0 && 2*s.hits[r] >= s.values }
