package input

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// choice is the columns that --columns names. A nil one has every column.
//
// A name stands for the column that is spelled so or, if there is none, for the one that differs only in letter case. Which
// holds is known only once all the files have been seen, so until then it takes both.
type choice struct {
	exact  map[string]bool
	folded map[string]bool
}

// foldCase returns the same for two names just when strings.EqualFold holds.
func foldCase(name string) string {
	return strings.Map(func(r rune) rune {
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}, name)
}

func newChoice(o *Options) (*choice, error) {
	if o.Columns == nil {
		return nil, nil
	}
	c := &choice{exact: map[string]bool{}, folded: map[string]bool{}}
	for _, name := range o.Columns {
		if name == "" {
			return nil, errs.Invalid("--columns has an empty name")
		}
		if c.exact[name] {
			return nil, errs.Invalid("--columns: %q is named twice", name)
		}
		c.exact[name] = true
		c.folded[foldCase(name)] = true
	}
	if !slices.ContainsFunc(o.Columns, func(name string) bool { return !o.isRowNumber(name) }) {
		return nil, errs.Invalid("--columns names no column of the input")
	}
	return c, c.checkFlags(o)
}

func (o *Options) isRowNumber(name string) bool {
	return o.RowNumber != "" && strings.EqualFold(name, o.RowNumber)
}

// has is safe for concurrent use, since a choice changes only between passes.
func (c *choice) has(name string) bool { return c == nil || c.exact[name] || c.folded[foldCase(name)] }

// checkFlags refuses the options that name a column that is left out.
func (c *choice) checkFlags(o *Options) error {
	for _, name := range o.Key {
		if !c.has(name) && !o.isRowNumber(name) {
			return errs.Invalid("--columns leaves out the key column %q: add it", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Types)) {
		if !c.has(name) {
			return errs.Invalid("--type names the column %q, which --columns leaves out: add it there, or drop its --type", name)
		}
	}
	return nil
}

// leaveOut records that the current file has a column that is not chosen. What it returns has no survey and no place in a row.
func (s *columnSet) leaveOut(name string) *column {
	s.countFile()
	if s.leftOut == nil {
		s.leftOut = map[string]int{}
	}
	if _, met := s.leftOut[name]; !met && len(s.leftOut) < schema.MaxColumns { // the names are only for messages
		s.leftOut[name] = len(s.leftOut)
	}
	return &column{Column: schema.Column{Name: name}, unchosen: true}
}

// narrowChoice makes each name that is spelled exactly as a column stand for that alone. It reports whether this leaves out a
// column that has been surveyed.
func (s *columnSet) narrowChoice() bool {
	c := s.settings.choice
	if c == nil {
		return false
	}
	inexact := map[string]bool{}
	for name := range c.exact {
		if s.byName[name] == nil {
			inexact[foldCase(name)] = true
		}
	}
	before := len(c.folded)
	for _, surveyed := range s.all {
		if folded := foldCase(surveyed.Name); !c.exact[surveyed.Name] && !inexact[folded] {
			delete(c.folded, folded)
		}
	}
	return len(c.folded) < before
}

// orderAsChosen puts the columns in the order of --columns, once all the files are surveyed.
func (s *columnSet) orderAsChosen() error {
	if s.settings.choice == nil {
		return nil
	}
	var named []schema.Column
	for _, c := range s.all {
		named = append(named, c.Column)
	}
	asMet := func(a, b string) int { return cmp.Compare(s.leftOut[a], s.leftOut[b]) }
	for _, name := range slices.SortedFunc(maps.Keys(s.leftOut), asMet) {
		named = append(named, schema.Column{Name: name})
	}
	positions := map[*column]int{}
	for position, name := range s.settings.Columns {
		at, err := schema.Find(named, name)
		if err != nil && s.settings.isRowNumber(name) {
			continue
		}
		if err != nil {
			return errs.Invalid("--columns: %w", err)
		}
		c := s.byName[named[at].Name]
		if _, taken := positions[c]; taken {
			return errs.Invalid("--columns: %q is named twice", name)
		}
		positions[c] = position
	}
	slices.SortStableFunc(s.all, func(a, b *column) int { return cmp.Compare(positions[a], positions[b]) })
	return s.checkLeftOut()
}

// checkLeftOut refuses an option that spells the name of a column that is left out, and would pass for a chosen one's.
func (s *columnSet) checkLeftOut() error {
	for _, name := range slices.Concat(s.settings.Key, slices.Sorted(maps.Keys(s.settings.Types))) {
		if _, isLeftOut := s.leftOut[name]; isLeftOut && !s.settings.isRowNumber(name) {
			return errs.Invalid("--columns leaves out the column %q, which is in the key or has a --type: add it", name)
		}
	}
	return nil
}

// keepAsText returns the flags that make a column take any value.
func (c *column) keepAsText() string {
	if c.unchosen {
		return text.TypeFlag(c.Name, "string") + " with that column in --columns"
	}
	return text.TypeFlag(c.Name, "string")
}
