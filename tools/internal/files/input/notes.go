package input

import (
	"fmt"
	"slices"
)

// notes keeps only the first few notes on files: a thousand files may each raise the same one.
type notes struct {
	kept    []string
	ofFiles int
}

const maxFileNotes = 10

func (n *notes) add(format string, args ...any) {
	n.kept = append(n.kept, fmt.Sprintf(format, args...))
}

func (n *notes) addForFile(format string, args ...any) {
	n.ofFiles++
	if n.ofFiles <= maxFileNotes {
		n.add(format, args...)
	}
}

func (n *notes) clone() notes { return notes{kept: slices.Clone(n.kept), ofFiles: n.ofFiles} }

func (n *notes) list() []string {
	if n.ofFiles <= maxFileNotes {
		return n.kept
	}
	return append(slices.Clip(n.kept), fmt.Sprintf("%d more notes on files are not shown", n.ofFiles-maxFileNotes))
}
