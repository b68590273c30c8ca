package input

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// column is one column of the source, and what the files have shown of it.
type column struct {
	schema.Column // complete once the set is settled
	declaration

	known        *schema.Column // in the table
	survey       *text.Survey   // of its values in text files and folder names
	folderValues map[string]bool
	problem      error      // why it needs --type
	trimmed      text.Place // of the first CSV value whose surrounding spaces are dropped
	padded       text.Place // of the first that keeps them
	quotedEmpty  text.Place // of the first ""
	unchosen     bool       // --columns leaves it out, so it is in no set
	inFiles      bool       // and not only in the names of folders
	files        int        // how many have it
	lastFile     int
	firstFile    string

	at       int // its position in a row
	given    bool
	spelling text.Spelling
	exact    bool  // its text must fit its type unchanged
	onTrial  bool  // it has the table's type, until a value does not fit that
	trialErr error // the value that ended the trial
}

// columnSet merges the columns of many files by name.
type columnSet struct {
	settings *settings
	habits   text.Habits
	// bareNulls says that some CSV file has a way to write a null other than "". Then "" is the empty string in all of
	// them.
	bareNulls bool
	all       []*column
	byName    map[string]*column
	leftOut   map[string]int // the names of the columns that are not chosen, each with the order in which it was met

	file      string // being surveyed
	fileCount int    // of those that have a column, this one included
	counted   bool

	numbered bool // the first settled column counts rows
	settled  []schema.Column
}

func (s *columnSet) startFile(name string) {
	s.file = name
	s.counted = false
}

func (s *columnSet) countFile() {
	if !s.counted {
		s.fileCount++
		s.counted = true
	}
}

// addColumn returns the column of that name, recording that the current file has it.
func (s *columnSet) addColumn(name string) (*column, error) {
	c := s.byName[name]
	if c == nil {
		name = s.tableName(name)
		c = s.byName[name]
	}
	if c == nil && !s.settings.choice.has(name) {
		return s.leaveOut(name), nil
	}
	if c == nil {
		if len(s.all) == schema.MaxColumns {
			return nil, tooManyColumns(s.file)
		}
		if s.byName == nil {
			s.byName = map[string]*column{}
		}
		c = &column{Column: schema.Column{Name: name}, known: s.inTable(name), survey: text.NewSurvey(s.settings.spelling), firstFile: s.file}
		_, c.survey.SkipsNested = s.settings.Types[name]
		s.all = append(s.all, c)
		s.byName[c.Name] = c
	}
	s.countFile()
	if c.lastFile != s.fileCount {
		c.files++
		c.lastFile = s.fileCount
	}
	return c, nil
}

func tooManyColumns(where string) error {
	return errs.Invalid("%s: more columns than the limit of %d", where, schema.MaxColumns)
}

// addDistinct returns the columns that a header or a schema names.
func (s *columnSet) addDistinct(names []string, where string) ([]*column, error) {
	columns := make([]*column, len(names))
	positions := make(map[string]int, len(names))
	for i, name := range names {
		c, err := s.addColumn(name)
		if err != nil {
			return nil, err
		}
		if earlier, ok := positions[c.Name]; ok && !c.unchosen {
			return nil, errs.Invalid("%s: columns %d and %d are both named %q: rename one", where, earlier+1, i+1, c.Name)
		}
		columns[i] = c
		positions[c.Name] = i
		c.inFiles = true
	}
	return columns, nil
}

// propose gives every column its position and a type, once all the files are surveyed.
func (s *columnSet) propose(notes *notes) error {
	slices.SortStableFunc(s.all, func(a, b *column) int { return cmp.Compare(folderColumnsLast(a), folderColumnsLast(b)) })
	if err := s.orderAsChosen(); err != nil {
		return err
	}
	if err := s.applyTypes(); err != nil {
		return err
	}
	if err := s.checkNearMisses(); err != nil {
		return err
	}
	s.numbered = s.settings.RowNumber != ""
	if s.numbered {
		name := s.tableName(s.settings.RowNumber)
		if s.byName[name] != nil {
			return errs.Invalid("--row-number: the input already has a column %q: choose another name", name)
		}
		s.settled = append(s.settled, schema.Column{Name: name, Type: schema.Type{Kind: schema.Int64}})
	}
	for _, c := range s.all {
		s.habits.Learn(c.survey)
	}
	for _, c := range s.all {
		if err := c.proposeType(s, notes); err != nil {
			return err
		}
		c.at = len(s.settled)
		s.settled = append(s.settled, c.Column)
	}
	return nil
}

// settle fixes the schema, once no column is on trial.
func (s *columnSet) settle(notes *notes) error {
	for _, c := range s.all {
		if err := s.checkAppended(c); err != nil {
			return err
		}
		c.Nullable = c.Nullable || c.files < s.fileCount
		s.settled[c.at] = c.Column
		s.noteColumn(c, notes)
	}
	for i := 0; i < len(s.settled) && len(s.appendedTo()) > 0; i++ {
		known := s.inTable(s.settled[i].Name)
		s.settled[i].Nullable = known == nil || known.Nullable
	}
	return schema.Validate(s.settled)
}

func folderColumnsLast(c *column) int {
	if c.inFiles {
		return 0
	}
	return 1
}

func (s *columnSet) applyTypes() error {
	types := s.settings.Types
	named := make([]schema.Column, len(s.all))
	for i, c := range s.all {
		named[i] = c.Column
	}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		i, err := schema.Find(named, name)
		if known := s.inTable(name); err != nil && known != nil && s.settings.Append { // this input lacks the column, but other inputs of the job may have it
			absent := column{Column: schema.Column{Name: known.Name, Type: types[name]}, known: known, given: true}
			if err := s.checkAppended(&absent); err != nil {
				return err
			}
			continue
		}
		if err != nil {
			return errs.Invalid("--type: %w", err)
		}
		s.all[i].Type = types[name]
		s.all[i].given = true
	}
	return nil
}

// isText reports, before types are settled, whether --type or else an append's table makes a column a string.
func (s *columnSet) isText(c *column) bool {
	for name, t := range s.settings.Types {
		if strings.EqualFold(name, c.Name) {
			return t.Kind == schema.String
		}
	}
	return s.settings.Append && c.known != nil && c.known.Type.Kind == schema.String
}

func (s *columnSet) noteColumn(c *column, notes *notes) {
	if c.files < s.fileCount {
		notes.add("column %q is in only %d of the %d files, and is null in the others", c.Name, c.files, s.fileCount)
	}
	if s.settings.Append && c.isUntyped() {
		notes.add("column %q has no values, so it is text, in later appends too; %s gives it another type", c.Name, text.TypeFlag(c.Name, "TYPE"))
	}
	if c.Type.Kind != schema.String {
		return
	}
	if c.quotedEmpty.Line > 0 && !s.bareNulls {
		notes.add(`column %q has "", first at %s; it is null, as the input has no other, unless you pass --null ''`, c.Name, c.quotedEmpty)
	}
	if c.padded.Line > 0 && !c.given {
		notes.add("column %q has spaces round values, first at %s; they are kept as part of the text", c.Name, c.padded)
	}
	if c.trimmed.Line > 0 && !c.given {
		notes.add("column %q has spaces round values with no quotes, first at %s; they are dropped, "+
			"unless you pass %s", c.Name, c.trimmed, text.TypeFlag(c.Name, "string"))
	}
}
