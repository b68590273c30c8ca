package input

import (
	"bytes"
	"fmt"
	"slices"
)

// csvHeader is what a file's header, or else --names, says of its rows.
type csvHeader struct {
	line  int64    // 0 for --names
	names []string // up to the last that is not empty
	// quotesAll is set if the header is all in quotes. Such a file may have no other way to write a null than "".
	quotesAll bool
	spaced    bool // spaces around values are only layout, and are dropped
}

func newCSVHeader(names []string) *csvHeader {
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	return &csvHeader{names: names}
}

// readCSVHeader takes the scanner's current record as a header.
func readCSVHeader(s *csvScanner) *csvHeader {
	var names []string
	quotesAll := true
	for _, field := range s.record() {
		names = append(names, string(s.value(field)))
		quotesAll = quotesAll && (field.quoted || len(s.text(field)) == 0)
	}
	header := newCSVHeader(names)
	header.line = s.at.Line
	header.quotesAll = quotesAll
	header.spaced = hasSpacedSeparators(s)
	return header
}

// stride returns how many fields of each row are kept.
func (h *csvHeader) stride() int { return max(1, len(h.names)) }

// columnName makes up a name for a field that has none.
func (h *csvHeader) columnName(field int) string {
	if h.names[field] != "" {
		return h.names[field]
	}
	name := fmt.Sprintf("column_%d", field+1)
	for slices.Contains(h.names, name) {
		name += "_"
	}
	return name
}

// hasSpacedSeparators reports whether a header has a space beside every separator, as in "a, b, c".
// The spaces round the file's values are then layout too.
func hasSpacedSeparators(s *csvScanner) bool {
	header := s.record()
	for i := 1; i < len(header); i++ {
		left, right := header[i-1], header[i]
		before := left.padded || !left.quoted && bytes.HasSuffix(s.text(left), []byte{' '})
		after := right.padded || !right.quoted && bytes.HasPrefix(s.text(right), []byte{' '})
		if !before && !after {
			return false
		}
	}
	return len(header) > 1
}

// isRepeatedBy reports whether the current row is the header again, as where files were joined end to end.
func (h *csvHeader) isRepeatedBy(s *csvScanner) bool {
	fields := s.record()
	for i, name := range h.names {
		if name != string(s.value(fields[i])) {
			return false
		}
	}
	return len(h.names) > 1
}
