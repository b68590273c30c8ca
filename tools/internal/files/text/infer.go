package text

import (
	"fmt"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// Habits are clues to how an input writes numbers, gathered from all its columns and its delimiter.
type Habits struct {
	Points, Commas     bool // some column has this decimal mark beyond doubt
	SemicolonSeparated bool // which is usual where the decimal mark is a comma
	CommaSeparated     bool
}

// Learn adds what a column shows.
func (h *Habits) Learn(s *Survey) {
	points, commas := s.holds(asPointNumber), s.holds(asCommaNumber)
	h.Points = h.Points || points && !commas && s.numbers[0].has(fractional)
	h.Commas = h.Commas || commas && !points && s.numbers[1].has(fractional)
}

// Finding is how a column is to be read.
type Finding struct {
	Type     schema.Type
	Spelling Spelling
	Notes    []string // choices that the user may not expect, each to follow the column's name
}

// IsEmpty reports whether no value has been observed.
func (s *Survey) IsEmpty() bool { return s.values == 0 && !s.looksNull.seen() }

func (s *Survey) holds(r reading) bool { return s.values > 0 && !s.broken.has(r) }

// Spell returns the spelling of a column whose type is known. It fails if the values can be read two ways.
func (s *Survey) Spell(t *schema.Type, h Habits) (Spelling, error) {
	spelling := s.given
	var err error
	switch {
	case IsNumeric(t.Kind) && s.values > 0:
		spelling.DecimalMark, err = s.decimalMark(h)
	case t.Kind == schema.Date || t.Kind == schema.Timestamp || t.Kind == schema.TimestampNTZ:
		spelling.DateOrder, err = s.dateOrder()
	}
	return spelling, err
}

func (s *Survey) decimalMark(h Habits) (byte, error) {
	points := s.hits[asPointNumber]
	commas := s.hits[asCommaNumber]
	facts := &s.numbers[0]
	switch {
	case s.given.DecimalMark != 0:
		return s.given.DecimalMark, nil
	case commas > points:
		return ',', nil
	case points > commas || !facts.marked.seen() || !facts.markedWithComma && !facts.has(fractional):
		return '.', nil
	case h.Commas && !h.Points:
		return ',', nil
	case h.Points && !h.Commas, !facts.markedWithComma && !h.SemicolonSeparated:
		return '.', nil
	}
	return 0, errs.Invalid("%s is one number with a decimal point and another with a decimal comma: "+
		"pass --decimal-mark . or --decimal-mark ,", facts.marked)
}

func (s *Survey) dateOrder() (DateOrder, error) {
	switch dayFirst, monthFirst := s.hits[asDMY], s.hits[asMDY]; {
	case s.given.DateOrder != "":
		return s.given.DateOrder, nil
	case s.times.shortYear.seen():
		return "", errs.Invalid("%s has a two-digit year: pass --date-order dmy, mdy or ymd to read it "+
			"as a year from 1969 to 2068", s.times.shortYear)
	case dayFirst == monthFirst && s.times.swappable.seen():
		return "", errs.Invalid("%s may have its day or its month first: pass --date-order dmy or "+
			"--date-order mdy", s.times.swappable)
	case monthFirst > dayFirst:
		return MDY, nil
	case s.times.traits&ordered != 0:
		return DMY, nil
	}
	return "", nil
}

// Infer chooses the type that holds every observed value unchanged. With no values, that is string.
func (s *Survey) Infer(h Habits) (Finding, error) {
	var f Finding
	var err error
	if f.Type, err = s.infer(h, &f.Notes); err == nil {
		f.Spelling, err = s.Spell(&f.Type, h)
	}
	return f, err
}

var stringType = schema.Type{Kind: schema.String}

func (s *Survey) infer(h Habits, notes *[]string) (t schema.Type, err error) {
	var note string
	t = stringType
	switch {
	case s.overflow:
		err = errs.Invalid("its values have over %d fields or nest over %d deep: give it a type such as "+
			"map<string,string> or string with --type", schema.MaxColumns, schema.MaxDepth)
	case s.looksNull.seen():
		note = s.describeOutlier()
		err = s.CheckNulls()
	case s.holds(asList):
		t, err = s.element.infer(h, notes)
		t = schema.ListOf(t, true)
	case s.holds(asStruct):
		t, err = s.inferStruct(h, notes)
	case s.holds(asBool):
		t.Kind = schema.Bool
	case s.holds(asPointNumber) || s.holds(asCommaNumber):
		t, note, err = s.inferNumber(h)
	case s.holds(asDMY) || s.holds(asMDY) || s.holds(asYMD):
		t.Kind, note = s.inferTime()
	default:
		note = s.describeOutlier()
	}
	if note != "" {
		*notes = append(*notes, note)
	}
	return t, err
}

// CheckNulls refuses a value such as NA among values that are not words.
func (s *Survey) CheckNulls() error {
	if !s.looksNull.seen() || !s.isOtherwiseTyped() {
		return nil
	}
	return &LooksNullError{errs.Invalid("%s may stand for a null, since the other values are not words", s.looksNull), s.nullText}
}

// isOtherwiseTyped reports whether the values that do not look null all fit some type other than string.
func (s *Survey) isOtherwiseTyped() bool {
	if s.holds(asPointNumber) || s.holds(asCommaNumber) {
		return s.numbers[0].finite || s.numbers[1].finite
	}
	return s.values > 0 && ^s.broken != 0
}

func (s *Survey) inferStruct(h Habits, notes *[]string) (schema.Type, error) {
	if len(s.names) == 0 { // a struct needs a field
		return schema.MapOf(stringType, stringType, true), nil
	}
	fields := make([]schema.Column, len(s.names))
	for i, name := range s.names {
		var inner []string
		t, err := s.fields[i].infer(h, &inner)
		if err != nil {
			return schema.Type{}, err
		}
		for _, note := range inner {
			*notes = append(*notes, fmt.Sprintf("has a field %q that %s", name, note))
		}
		fields[i] = schema.Column{Name: name, Type: t, Nullable: true}
	}
	return schema.StructOf(fields...), nil
}

func (s *Survey) inferNumber(h Habits) (t schema.Type, note string, err error) {
	facts := &s.numbers[0]
	addresses := s.addresses[0]
	if !s.holds(asPointNumber) {
		facts = &s.numbers[1]
		addresses = s.addresses[1]
	}
	switch {
	case !facts.finite:
		return stringType, "", nil
	case facts.code.seen():
		return stringType, fmt.Sprintf("is text, because as a number %s would not keep its spelling", facts.code), nil
	case facts.exponent.seen() && !facts.has(fractional|signedPower|nonFinite): // no program prints floats only so
		return stringType, facts.exponent.maybeNumberNote(), nil
	case addresses == s.values:
		return stringType, facts.marked.maybeNumberNote(), nil
	}
	mark, err := s.decimalMark(h)
	if facts.accounting.seen() && !facts.has(fractional) { // (3) and 3- are as often a footnote or a grade
		return stringType, facts.accounting.maybeNumberNote(), nil
	}
	if mark == ',' && s.holds(asCommaNumber) {
		facts = &s.numbers[1]
		// 1,5 may be a list and 10.200.100.100 an address, unless the rest of the file says otherwise.
		if s.given.DecimalMark == 0 && (h.CommaSeparated && h.Points || !h.Commas && !h.SemicolonSeparated) {
			return stringType, facts.marked.maybeNumberNote(), nil
		}
	}
	t, note = facts.narrowestType()
	switch {
	case note != "":
	case facts.accounting.seen():
		note = fmt.Sprintf("is read with %s as a negative number", facts.accounting)
	case s.given.DecimalMark == 0 && facts.marked.seen() && (mark == ',' || facts.has(grouped)):
		note = fmt.Sprintf("is read with %q as its decimal mark, starting at %s", string(mark), facts.marked)
	}
	return t, note, err
}

func (w firstValue) maybeNumberNote() string {
	return fmt.Sprintf("is text; if %s is a number, give its type with --type", w)
}

func (f *numberFacts) narrowestType() (t schema.Type, note string) {
	switch whole := !f.has(fractional | scientific | nonFinite); {
	case whole && !f.pastInt64.seen():
		return schema.Type{Kind: schema.Int64}, ""
	case whole && !f.pastUint64 && !f.has(negative):
		return schema.Type{Kind: schema.Uint64}, ""
	case whole:
		return stringType, fmt.Sprintf("is text, because %s does not fit int64", f.pastInt64)
	case !f.pastFloat.seen():
		return schema.Type{Kind: schema.Float64}, ""
	case !f.has(scientific|nonFinite) && f.whole+f.fraction <= schema.MaxPrecision:
		t = schema.DecimalOf(schema.MaxPrecision, int(f.fraction))
		return t, fmt.Sprintf("is a decimal, because float64 would round %s", f.pastFloat)
	case f.neverFloat:
		return stringType, fmt.Sprintf("is text, because float64 would round %s", f.pastFloat)
	}
	return schema.Type{Kind: schema.Float64}, fmt.Sprintf("is float64, which rounds %s", f.pastFloat)
}

func (s *Survey) inferTime() (kind schema.Kind, note string) {
	switch f := &s.times; {
	case f.informalJSON:
		return schema.String, ""
	case f.shortYear.seen() && s.given.DateOrder == "":
		return schema.String, fmt.Sprintf("is text; if %s is a date, pass --date-order dmy, mdy or ymd", f.shortYear)
	case f.traits&(versionLike|hasClock) == versionLike && s.given.DateOrder == "":
		return schema.String, "is text, as its values may be version numbers; if they are dates, pass --date-order ymd"
	case f.nanos.seen() && !s.given.DropNanos:
		return schema.String, fmt.Sprintf("is text, because %s %v; --drop-nanos rounds it down", f.nanos, errs.ErrNanos)
	case f.zoned.seen() && f.unzoned.seen():
		return schema.String, fmt.Sprintf("is text, because %s has a zone and %s has none", f.zoned, f.unzoned)
	case f.pastTimestamp.seen():
		return schema.String, fmt.Sprintf("is text, because the year of %s is so far off", f.pastTimestamp)
	case f.zoned.seen():
		return schema.Timestamp, ""
	case f.traits&hasClock != 0:
		return schema.TimestampNTZ, ""
	}
	return schema.Date, ""
}

var readingNouns = [readingCount]string{
	asBool: "true or false", asPointNumber: "a number", asCommaNumber: "a number",
	asDMY: "a date like the others", asMDY: "a date like the others", asYMD: "a date like the others",
	asList: "a list", asStruct: "an object",
}

// describeOutlier names the first value that stops a column from having the type that most of its values fit.
func (s *Survey) describeOutlier() string {
	best := asBool
	for r := range readingCount {
		if s.hits[r] > s.hits[best] {
			best = r
		}
	}
	if !s.fitsMost(best) || !s.broken.has(best) {
		return ""
	}
	return fmt.Sprintf("is text, because %s is not %s", s.misfits[best], readingNouns[best])
}
