package input

import (
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// Options say how to read the input. The zero value finds out whatever the files show. Messages call each
// option by the flag in its comment, and strings are the flags' values as typed.
type Options struct {
	Columns   []string               // --columns: the only ones to read, in this order; nil for all
	Types     map[string]schema.Type // --type: by column name
	Key       []string               // --key: a line that names one of these is a header beyond doubt
	RowNumber string                 // --row-number: adds an int64 column that counts rows from 1

	// Table has the columns of the table, if there is one. Text keeps their types where every value fits unchanged.
	// With Append (--append) it must, and the input takes their names too. Its other columns are then nullable.
	Append bool
	Table  []schema.Column

	Format      string   // --input-format: csv, tsv, jsonl, parquet or arrow
	Encoding    string   // --encoding: of text with no byte-order mark, such as windows-1252
	Delimiter   string   // --delimiter: one ASCII character, or tab
	Quoting     string   // --quoting: double (RFC 4180), backslash (Spark), copy (PostgreSQL) or none
	HeaderLine  int      // --header-line: the line of a CSV file that names its columns
	SkipLines   []string // --skip-line: lines of CSV that are not rows, each as N or FILE:N
	Nulls       []string // --null: texts that stand for a null
	Names       []string // --names: the columns of CSV files that have no header
	DateOrder   string   // --date-order: dmy, mdy or ymd
	DecimalMark string   // --decimal-mark: . or ,
	DropNanos   bool     // --drop-nanos: round timestamps down to the microsecond

	Stdin   io.Reader // the input named "-"; os.Stdin if nil
	TempDir string    // for copies of input that cannot be read twice or by offset
	// Progress is called often, with counts of bytes as stored. The total is 0 while it is unknown.
	Progress func(phase string, done, total int64)
	// ChunkBytes is about how much is decoded at a time, if it is not to be the usual amount. It changes no result.
	ChunkBytes int
}

// The phases that Options.Progress reports, in order.
const (
	PhaseCopy   = "copying"    // a pipe or a compressed Parquet or Arrow file, to a temporary file
	PhaseSurvey = "inspecting" // the rest of Open
	PhaseRead   = "reading"    // Read
)

// settings are options that have been checked and parsed.
type settings struct {
	Options
	encoding  encoding.Encoding
	delimiter byte // 0 to detect it
	spelling  text.Spelling
	skips     []*skip
	choice    *choice
}

// Spelling returns what the options say of how dates and numbers are written.
func (o Options) Spelling() (text.Spelling, error) {
	s, err := o.check()
	return s.spelling, err
}

func (o Options) check() (settings, error) {
	s := settings{Options: o, encoding: encoding.Nop}
	for _, choice := range []struct {
		flag    string
		value   *string
		allowed []string
	}{
		{"--input-format", &s.Format, []string{formatCSV, formatTSV, formatJSON, formatParquet, formatArrow}},
		{"--quoting", &s.Quoting, []string{quotingDouble, quotingBackslash, quotingCopy, quotingNone}},
		{"--date-order", &s.DateOrder, []string{string(text.DMY), string(text.MDY), string(text.YMD)}},
		{"--decimal-mark", &s.DecimalMark, []string{".", ","}},
	} {
		*choice.value = strings.ToLower(*choice.value)
		if *choice.value != "" && !slices.Contains(choice.allowed, *choice.value) {
			return s, errs.Invalid("%s is %q, but must be one of %q", choice.flag, *choice.value, choice.allowed)
		}
	}
	s.spelling = text.Spelling{DateOrder: text.DateOrder(s.DateOrder), DropNanos: s.DropNanos}
	if s.DecimalMark != "" {
		s.spelling.DecimalMark = s.DecimalMark[0]
	}
	switch d := s.Delimiter; {
	case d == `\t` || strings.EqualFold(d, "tab") || d == "" && s.Format == formatTSV:
		s.delimiter = '\t'
	case len(d) == 1 && isDelimiter(d[0]):
		s.delimiter = d[0]
	case d != "":
		return s, errs.Invalid("--delimiter is %q, but must be tab or one ASCII character that is no quote or line end", d)
	}
	if s.HeaderLine < 0 || s.HeaderLine > 0 && s.Names != nil {
		return s, errs.Invalid("--header-line counts from 1, and cannot go with --names")
	}
	for _, given := range s.SkipLines {
		parsed, err := parseSkip(given)
		if err != nil {
			return s, err
		}
		s.skips = append(s.skips, parsed)
	}
	if s.Encoding != "" {
		named, err := htmlindex.Get(s.Encoding)
		if err != nil {
			return s, errs.Invalid("--encoding %q is unknown: try windows-1252, utf-16le or shift_jis", s.Encoding)
		}
		if name, _ := htmlindex.Name(named); name != "utf-8" { // its decoder would replace bad bytes silently
			s.encoding = named
		}
	}
	var err error
	if s.choice, err = newChoice(&o); err != nil {
		return s, err
	}
	if s.Stdin == nil {
		s.Stdin = os.Stdin
	}
	if s.Progress == nil {
		s.Progress = func(string, int64, int64) {}
	}
	return s, nil
}
