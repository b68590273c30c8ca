package input

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// skip is one --skip-line, and what it has left out.
type skip struct {
	given string
	file  string // "" for every file
	line  int64

	first   text.Place
	skipped string
}

func parseSkip(given string) (*skip, error) {
	s := &skip{given: given}
	number := given
	if at := strings.LastIndexByte(given, ':'); at >= 0 {
		s.file = filepath.Clean(given[:at])
		number = given[at+1:]
	}
	var err error
	s.line, err = strconv.ParseInt(number, 10, 64)
	if err != nil || s.line < 1 {
		return nil, errs.Invalid("--skip-line is %q, but must be N or FILE:N, with lines counted from 1", given)
	}
	return s, nil
}

// skipAt returns the flag that leaves a line of the file out, or nil.
func (f *csvFormat) skipAt(line int64) *skip {
	for _, s := range f.settings.skips {
		if s.line == line && (s.file == "" || s.file == filepath.Clean(f.name)) {
			return s
		}
	}
	return nil
}

// recorder returns the step that records the scanner's current record as skipped.
func (s *skip) recorder(scanner *csvScanner) func(*survey) error {
	at := scanner.at
	content := strings.TrimRight(string(scanner.raw), "\r\n")
	return func(survey *survey) error { return s.record(at, content, survey.notes) }
}

// forget prepares for another survey.
func (s *skip) forget() { s.first = text.Place{} }

// record notes a skipped line. It fails if the line differs between files, since in some it may be a row.
func (s *skip) record(at text.Place, content string, notes *notes) error {
	if s.first.Line == 0 {
		s.first = at
		s.skipped = content
		notes.addForFile("%s is skipped: %s", s.first, text.Quote([]byte(content)))
	}
	if content != s.skipped {
		return errs.Invalid("--skip-line %s would leave out both %s (%s) and %s (%s): name each file, as in --skip-line %s", s.given,
			text.Quote([]byte(s.skipped)), s.first, text.Quote([]byte(content)), at, text.ShellWord(fmt.Sprint(s.first.File, ":", s.line)))
	}
	return nil
}

func (s *settings) checkSkipsUsed() error {
	if at := slices.IndexFunc(s.skips, func(s *skip) bool { return s.first.Line == 0 }); at >= 0 {
		return errs.Invalid("--skip-line %s leaves nothing out: no row of a CSV input starts there, or it is given twice", s.skips[at].given)
	}
	return nil
}
