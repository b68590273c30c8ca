package input

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// column is one column of the source, and what the files have shown of it.
type column struct {
	schema.Column // complete once the set is settled
	declaration

	known     *schema.Column // in the table that is appended to
	survey    *text.Survey   // of its values in text files and folder names
	problem   error          // why it needs --type
	trimmed   text.Place     // of the first CSV value whose spaces are taken for layout
	padded    text.Place     // of the first that keeps them
	inFiles   bool           // and not only in the names of folders
	files     int            // how many have it
	lastFile  int
	firstFile string

	at       int // its position in a row
	given    bool
	spelling text.Spelling
}

// columnSet merges the columns of many files by name.
type columnSet struct {
	spelling text.Spelling
	table    []schema.Column
	habits   text.Habits
	all      []*column
	byName   map[string]*column

	file      string // being surveyed
	fileCount int    // of those that have a column, this one included
	counted   bool

	numbered bool // the first settled column counts rows
	settled  []schema.Column
}

func (s *columnSet) startFile(name string) { s.file, s.counted = name, false }

// meet returns the column of that name, recording that the current file has it.
func (s *columnSet) meet(name string) (*column, error) {
	c := s.byName[name]
	if c == nil {
		name = s.spell(name)
		c = s.byName[name]
	}
	if c == nil {
		if len(s.all) == schema.MaxColumns {
			return nil, errs.Invalid("%s: more columns than the limit of %d", s.file, schema.MaxColumns)
		}
		if s.byName == nil {
			s.byName = map[string]*column{}
		}
		c = &column{Column: schema.Column{Name: name}, known: s.inTable(name), survey: text.NewSurvey(s.spelling), firstFile: s.file}
		s.all, s.byName[c.Name] = append(s.all, c), c
	}
	if !s.counted {
		s.fileCount, s.counted = s.fileCount+1, true
	}
	if c.lastFile != s.fileCount {
		c.files, c.lastFile = c.files+1, s.fileCount
	}
	return c, nil
}

// addDistinct returns the columns that a header or a schema names.
func (s *columnSet) addDistinct(names []string, where string) ([]*column, error) {
	columns := make([]*column, len(names))
	positions := make(map[string]int, len(names))
	for i, name := range names {
		c, err := s.meet(name)
		if err != nil {
			return nil, err
		}
		if earlier, ok := positions[c.Name]; ok {
			return nil, errs.Invalid("%s: columns %d and %d are both named %q: rename one", where, earlier+1, i+1, c.Name)
		}
		columns[i], positions[c.Name], c.inFiles = c, i, true
	}
	return columns, nil
}

// addFolders adds the columns that a file's folders name, but for those that the file holds itself.
func (s *columnSet) addFolders(p *part) (err error) {
	if !s.counted { // an empty file has no rows for them to describe
		p.folders = nil
	}
	for i := range p.folders {
		p.folders[i].name = s.spell(p.folders[i].name)
	}
	for i := range slices.Backward(p.folders) { // of two folders with one name, the inner one counts
		if known := s.byName[p.folders[i].name]; known != nil && known.lastFile == s.fileCount ||
			slices.ContainsFunc(p.folders[i+1:], func(f folderValue) bool { return f.name == p.folders[i].name }) {
			p.folders = slices.Delete(p.folders, i, i+1)
		}
	}
	for i := range p.folders {
		folder := &p.folders[i]
		if folder.column, err = s.meet(folder.name); err != nil {
			return err
		}
		if folder.column.Nullable = true; folder.value != "" {
			folder.column.survey.Observe([]byte(folder.value), text.Place{File: p.name})
		}
	}
	return nil
}

// settle gives every column its type and position.
func (s *columnSet) settle(settings *settings, notes *notes) error {
	slices.SortStableFunc(s.all, func(a, b *column) int { return cmp.Compare(rank(a), rank(b)) })
	if err := s.applyTypes(settings.Types); err != nil {
		return err
	}
	if err := s.checkRespelled(); err != nil {
		return err
	}
	if s.numbered = settings.RowNumber != ""; s.numbered {
		name := s.spell(settings.RowNumber)
		if s.byName[name] != nil {
			return errs.Invalid("--row-number: the input already has a column %q: choose another name", name)
		}
		s.settled = append(s.settled, schema.Column{Name: name, Type: schema.Type{Kind: schema.Int64}})
	}
	for _, c := range s.all {
		s.habits.Learn(c.survey)
	}
	for _, c := range s.all {
		if err := c.settle(s.habits, notes); err != nil {
			return err
		}
		if c.files < s.fileCount {
			c.Nullable = true
			notes.add("column %q is in only %d of the %d files, and is null in the others", c.Name, c.files, s.fileCount)
		}
		if settings.Append && c.isUntyped() {
			notes.add("column %q has no values, so it is text, in later appends too; --type %[1]s=TYPE gives it another type", c.Name)
		}
		c.at, s.settled = len(s.settled), append(s.settled, c.Column)
	}
	for i := 0; i < len(s.settled) && s.table != nil; i++ {
		known := s.inTable(s.settled[i].Name)
		s.settled[i].Nullable = known == nil || known.Nullable
	}
	return schema.Validate(s.settled)
}

func rank(c *column) int {
	if c.inFiles {
		return 0
	}
	return 1
}

func (s *columnSet) applyTypes(types map[string]schema.Type) error {
	named := make([]schema.Column, len(s.all))
	for i, c := range s.all {
		named[i] = c.Column
	}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		i, err := schema.Find(named, name)
		if known := s.inTable(name); err != nil && known != nil { // this input lacks it, but others of the same job need not
			absent := column{Column: schema.Column{Name: known.Name, Type: types[name]}, known: known, given: true}
			if err := absent.checkKnown(); err != nil {
				return err
			}
			continue
		}
		if err != nil {
			return errs.Invalid("--type: %w", err)
		}
		s.all[i].Type, s.all[i].given = types[name], true
	}
	return nil
}

func (c *column) settle(habits text.Habits, notes *notes) (err error) {
	switch {
	case c.given:
		c.spelling, err = c.survey.Spell(&c.Type, habits)
	case c.problem != nil:
		return c.problem
	case c.declared != nil:
		c.Type = c.declaredType()
		c.spelling, err = c.survey.Spell(&c.Type, habits)
	case c.known != nil:
		c.Type = c.known.Type
		c.spelling, err = c.survey.Spell(&c.Type, habits)
	default:
		var found text.Finding
		found, err = c.survey.Infer(habits)
		c.Type, c.spelling = found.Type, found.Spelling
		for _, note := range found.Notes {
			notes.add("column %q %s", c.Name, note)
		}
	}
	if err != nil {
		return errs.Invalid("column %q: %w", c.Name, err)
	}
	if err := c.checkKnown(); err != nil || c.given || c.Type.Kind != schema.String {
		return err
	}
	if c.padded.Line > 0 {
		notes.add("column %q has spaces round values, first at %s; they are kept as part of the text", c.Name, c.padded)
	}
	if c.trimmed.Line > 0 {
		notes.add("column %q has spaces round values with no quotes, first at %s; they are dropped, "+
			"unless you pass --type %[1]s=string", c.Name, c.trimmed)
	}
	return nil
}
