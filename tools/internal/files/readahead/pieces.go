package readahead

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

const (
	// wholeBytes is the size of the largest file that is one piece.
	wholeBytes = 1 << 20
	// edgeBytes at each end of a file hold its header and its footer, as a rule.
	edgeBytes  = 256 << 10
	pieceBytes = 2 << 20
	// A gap under joinBytes costs less to fetch than another request would.
	joinBytes = 32 << 10
)

// Span is a file's bytes from Start up to End.
type Span struct{ Start, End int64 }

func (s Span) size() int64 { return s.End - s.Start }

// layout cuts a file into pieces: its two edges, and the expected spans between them.
type layout struct {
	size     int64
	expected []Span // in order, and apart
}

func newLayout(size int64, spans []Span) layout {
	l := layout{size: size}
	if size <= wholeBytes {
		return l
	}
	byStart := func(a, b Span) int { return cmp.Compare(a.Start, b.Start) }
	for _, s := range slices.SortedFunc(slices.Values(spans), byStart) {
		s = Span{max(s.Start, edgeBytes), min(s.End, size-edgeBytes)}
		last := len(l.expected) - 1
		switch {
		case s.End <= s.Start:
		case last >= 0 && s.Start-l.expected[last].End < joinBytes:
			l.expected[last].End = max(l.expected[last].End, s.End)
		default:
			l.expected = append(l.expected, s)
		}
	}
	return l
}

func (l *layout) isEdge(piece Span) bool { return piece.Start == 0 || piece.End == l.size }

// isGlance reports whether a piece is one that a look at the file's format may take.
func (l *layout) isGlance(piece Span) bool {
	return l.isEdge(piece) || piece.Start == l.expected[0].Start
}

// firstEndingAfter returns the index of the expected span that holds an offset, or else of the next.
func (l *layout) firstEndingAfter(off int64) int {
	return sort.Search(len(l.expected), func(i int) bool { return l.expected[i].End > off })
}

// pieceAt returns the piece that holds an offset, if any does.
func (l *layout) pieceAt(off int64) (Span, bool) {
	switch {
	case l.size <= wholeBytes:
		return Span{0, l.size}, true
	case off < edgeBytes:
		return Span{0, edgeBytes}, true
	case off >= l.size-edgeBytes:
		return Span{l.size - edgeBytes, l.size}, true
	}
	at := l.firstEndingAfter(off)
	if at == len(l.expected) || l.expected[at].Start > off {
		return Span{}, false
	}
	return cut(l.expected[at], off), true
}

// cut returns the piece of a span that holds an offset.
func cut(s Span, off int64) Span {
	start := off - (off-s.Start)%pieceBytes
	return Span{start, min(start+pieceBytes, s.End)}
}

// ahead yields the edges, and the expected pieces from an offset on.
func (l *layout) ahead(from int64) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		if l.size == 0 {
			return
		}
		if l.size <= wholeBytes {
			yield(Span{0, l.size})
			return
		}
		if !yield(Span{0, edgeBytes}) || !yield(Span{l.size - edgeBytes, l.size}) {
			return
		}
		for _, s := range l.expected[l.firstEndingAfter(from):] {
			for off := max(from, s.Start); off < s.End; {
				piece := cut(s, off)
				if !yield(piece) {
					return
				}
				off = piece.End
			}
		}
	}
}
