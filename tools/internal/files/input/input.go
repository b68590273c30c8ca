// Package input reads the files that a table is built from: Parquet, Arrow IPC, CSV and JSON Lines.
//
// Open looks at every file and settles one schema; text is read in full for that, since a column's type may
// hang on its last value. Read then goes through the files again and lends out a batch of rows at a time, so
// memory does not grow with the input. Errors that the input or the options cause match errs.ErrInvalid.
package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/readahead"
)

// Source is a set of input files with a settled schema. It is for one goroutine.
type Source struct {
	settings settings
	parts    []*part
	columns  columnSet
	notes    notes
	owners   owners
	cache    *readahead.Cache // nil unless some input is on S3
}

// part is one input file.
type part struct {
	*file
	format  format
	folders []folderValue
	rows    int64 // that Read has reached
}

func (p *part) isText() bool {
	_, hasSchema := p.format.(*batchFormat)
	return !hasSchema
}

// format reads one file.
type format interface {
	// survey tells the set which columns the file has and, for text, shows it every value.
	survey(pass *pass, columns *columnSet, notes *notes) error
	// read cuts the file into chunks that emit its rows, and sends them. They may outlast the call.
	read(pass *pass, chunks *pipeline) error
	// line returns the line on which a row starts, counting both from 1, or 0 if there is none.
	line(row int64) int64
}

// Open settles the schema of files and directories, with "-" for Options.Stdin. Columns are matched by name.
// A path may be an S3 URL. Its requests end with ctx, even those that Read makes.
func Open(ctx context.Context, paths []string, opts Options) (*Source, error) {
	settings, err := opts.check()
	if err != nil {
		return nil, err
	}
	s := &Source{settings: settings}
	s.columns.settings = &s.settings
	if err := s.settle(ctx, paths); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Source) settle(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return errs.Invalid("no input: name a file or a directory, or - for standard input")
	}
	if err := s.addPaths(ctx, paths); err != nil {
		return err
	}
	pass := s.newPass(ctx, PhaseSurvey)
	for _, p := range s.parts {
		s.columns.startFile(p.name)
		if err := p.format.survey(pass, &s.columns, &s.notes); err != nil {
			return err
		}
		if err := s.columns.addFolders(p); err != nil {
			return err
		}
		if err := pass.finish(p.file); err != nil {
			return err
		}
	}
	if err := s.settings.checkSkipsUsed(); err != nil {
		return err
	}
	if len(s.columns.all) == 0 {
		return errs.Invalid("%s is empty, so it has no columns", s.parts[0].name)
	}
	if err := s.columns.propose(&s.notes); err != nil {
		return err
	}
	if err := s.tryTableTypes(ctx); err != nil {
		return err
	}
	return s.columns.settle(&s.notes)
}

// Columns returns the schema: the row number if asked for, the files' columns as they were met, then those
// that only folders name. The caller must not change it.
func (s *Source) Columns() []schema.Column { return s.columns.settled }

// Notes returns what the user should be told of how the input is read, a sentence each.
func (s *Source) Notes() []string { return s.notes.list() }

// Read gives every row to add, in input order, with columns in the order of Columns. It calls add from any goroutine,
// but for one batch at a time, which is lent and must not be changed. An error from add ends the reading and is
// returned as it is.
func (s *Source) Read(ctx context.Context, add func(rows *batch.Vectors) error) error {
	return s.readInto(s.newPass(ctx, PhaseRead), newEmitter(&s.columns, add))
}

func (s *Source) readInto(pass *pass, out *emitter) error {
	chunks := newPipeline(pass.ctx, out)
	err := chunks.run(s.parts, func(p *part) error {
		if out.trial == nil || p.isText() {
			if err := p.format.read(pass, chunks); err != nil {
				return err
			}
		}
		return pass.finish(p.file)
	})
	return cmp.Or(err, pass.ctx.Err())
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
