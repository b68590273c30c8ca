package input

import "bytes"

// mostQuotesBack is how many runs of quotes lastBoundary looks at.
const mostQuotesBack = 256

// lastBoundary returns the end of the last line that seems not to end within quotes. It goes by the nearest quotes before
// that, and not by a count from the start, which one stray quote would spoil for the rest of the file.
func (r *csvReader) lastBoundary(text []byte) int {
	last := lastLineEnd(text)
	if r.settings.Quoting == quotingCopy || r.settings.Quoting == quotingNone {
		return last
	}
	budget := mostQuotesBack
	for end := last; end > len(text)/2; {
		opening := r.openQuote(text[:end], &budget)
		if opening < 0 {
			return end
		}
		end = lastLineEnd(text[:opening])
	}
	return last
}

func lastLineEnd(text []byte) int {
	if at := lastIndexByte(text, '\n'); at >= 0 {
		return at + 1
	}
	return lastIndexByte(text, '\r') + 1
}

// openQuote returns the position of a quote that seems to be open at the end of some lines, or -1.
func (r *csvReader) openQuote(text []byte, budget *int) int {
	nearest := -1
	flips := false // an odd number of the quotes that have been passed could as well open as close
	for end := len(text); *budget > 0; *budget-- {
		last := lastIndexByte(text[:end], '"')
		if last < 0 {
			break
		}
		end = last
		for end > 0 && text[end-1] == '"' {
			end--
		}
		count := last + 1 - end
		if r.settings.Quoting == quotingBackslash && (end-len(bytes.TrimRight(text[:end], `\`)))%2 == 1 {
			count--
		}
		if count%2 == 0 {
			continue
		}
		nearest = max(nearest, end)
		if end > 0 && !r.bordersField(text[end-1]) { // it closes a field, or is only text
			break
		}
		flips = !flips
		if !r.bordersField(text[last+1]) { // it opens one
			break
		}
	}
	if !flips {
		return -1
	}
	return nearest
}

func (r *csvReader) bordersField(b byte) bool {
	return b == r.layout.delimiter || b == ' ' || isLineEnd(b)
}
