// Package input reads the files that a table is built from: Parquet, Arrow IPC, CSV and JSON Lines.
//
// Open looks at every file and settles one schema. The type of a column of text may hang on its last value, so for a long
// input of only text it guesses the schema from the start, and Read settles it. Read lends out a batch of rows at a time, so
// memory does not grow with the input. Errors that the input or the options cause match errs.ErrInvalid.
package input

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/readahead"
)

// Source is a set of input files with one schema. It is for one goroutine.
type Source struct {
	settings     settings
	parts        []*part
	columns      columnSet
	guess        *guess // nil once the columns are settled
	notes        notes
	listingNotes notes // those from before any survey
	owners       owners
	cache        *readahead.Cache // nil unless some input is on S3
}

// part is one input file.
type part struct {
	*file
	format  format
	named   []folderValue // by its path
	folders []folderValue // those that are columns, once it is surveyed
	rows    int64         // that Read has reached
}

func (p *part) isText() bool {
	_, isText := p.format.(textFormat)
	return isText
}

// format reads one file. It is a textFormat or a typedFormat.
type format interface {
	// line returns the line on which a row starts, counting both from 1, or 0 if there is none.
	line(row int64) int64
}

// typedFormat reads a file that has a schema.
type typedFormat interface {
	// survey tells the set which columns the file has.
	survey(columns *columnSet, notes *notes) error
	// read cuts the file into chunks that emit its rows, and sends them. They may outlast the call.
	read(pass *pass, chunks *pipeline) error
}

// Open settles or guesses the schema of files and directories, with "-" for Options.Stdin. Columns are matched by name.
// A path may be an S3 URL. Its requests end with ctx, even those that Read makes.
func Open(ctx context.Context, paths []string, opts Options) (*Source, error) {
	settings, err := opts.check()
	if err != nil {
		return nil, err
	}
	s := &Source{settings: settings}
	s.columns.settings = &s.settings
	if err := s.open(ctx, paths); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Source) open(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return errs.Invalid("no input: name a file or a directory, or - for standard input")
	}
	if err := s.addPaths(ctx, paths); err != nil {
		return err
	}
	return s.inspect(ctx)
}

// Columns returns the schema: the row number if asked for, the files' columns as they were met, then those
// that only folders name; or else those of Options.Columns. The caller must not change it.
func (s *Source) Columns() []schema.Column {
	if s.guess != nil {
		return s.guess.columns.settled
	}
	return s.columns.settled
}

// Settled reports whether the columns are more than a guess. After Read they are, unless it has met a fault that leaves them
// unknown.
func (s *Source) Settled() bool { return s.guess == nil }

// Notes returns what the user should be told of how the input is read, a sentence each. The columns must be settled.
func (s *Source) Notes() []string { return s.notes.list() }

// Read gives every row to add, in input order, with columns in the order of Columns. It calls add from any goroutine,
// but for one batch at a time, which is lent and must not be changed. An error from add ends the rows and is returned as it is.
//
// If the columns are a guess, Read first goes on to settle them, even after an error about a row. Any fault that it meets
// then takes the place of that error, as does ErrReadAgain.
func (s *Source) Read(ctx context.Context, add func(rows *batch.Vectors) error) error {
	if s.guess != nil {
		return s.readGuessed(ctx, add)
	}
	return s.readInto(s.newPass(ctx, PhaseRead), newEmitter(&s.columns, add))
}

func (s *Source) readInto(pass *pass, out *emitter) error {
	t := newTextPass(pass, &s.columns)
	t.use = (*textChunk).emit
	t.targets = maps.Clone(s.columns.byName)
	for name, c := range t.targets {
		if out.skips(c) {
			t.targets[name] = nil
		}
	}
	return t.run(s.parts, out, func(p *part, chunks *pipeline) error {
		if out.trial != nil {
			return nil
		}
		return p.format.(typedFormat).read(pass, chunks)
	})
}

// Place says where a row that Read gave came from, counting rows from 1: "links.csv line 14308" or
// "part-0.parquet row 12". It is meant for errors: to find a line, it reads the file again.
func (s *Source) Place(row int64) string {
	within := row
	for _, p := range s.parts {
		if within < 1 || within > p.rows {
			within -= p.rows
			continue
		}
		if line := p.format.line(within); line > 0 {
			return fmt.Sprintf("%s line %d", p.name, line)
		}
		return fmt.Sprintf("%s row %d", p.name, within)
	}
	return fmt.Sprintf("row %d", row)
}

// Close ends any requests, and removes the temporary copies that were made of pipes and of compressed Parquet and Arrow files.
func (s *Source) Close() error {
	if s.cache != nil {
		s.cache.Close()
	}
	var err error
	for _, p := range s.parts {
		err = errors.Join(err, p.dropSpool())
	}
	return err
}
