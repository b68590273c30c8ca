package input

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/cistern/cistern/internal/errs"
)

// survey is a pass that learns which columns the files have and, for text, sees every value.
type survey struct {
	// mu guards the columns and their values' surveys, which chunks fork ahead of their turn.
	mu      sync.Mutex
	columns *columnSet
	notes   *notes

	bytes     int64  // of the text that it has taken
	mostBytes int64  // 0 unless it is of a sample
	guess     *guess // nil unless it gives out rows as it goes
}

// errSampled ends the survey of a sample.
var errSampled = errors.New("the sample is complete")

// newSurvey forgets what any earlier survey has found.
func (s *Source) newSurvey() *survey {
	s.columns = columnSet{settings: &s.settings}
	s.notes = s.listingNotes.clone()
	for _, p := range s.parts {
		p.folders = nil
	}
	for _, skip := range s.settings.skips {
		skip.forget()
	}
	return &survey{columns: &s.columns, notes: &s.notes}
}

// run goes through the files. It gives any rows to out.
func (s *survey) run(pass *pass, parts []*part, out *emitter) error {
	t := newTextPass(pass, out.columns)
	t.survey = s
	t.use = func(*textChunk, *emitter) error { return nil }
	if s.guess != nil {
		t.targets = out.columns.byName
		t.use = s.giveRows
	}
	return t.run(parts, out, func(p *part, chunks *pipeline) error {
		return chunks.inOrder(func(*emitter) error { return s.takeTyped(p) })
	})
}

func (s *survey) takeTyped(p *part) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.columns.startFile(p.name)
	if err := p.format.(typedFormat).survey(s.columns, s.notes); err != nil {
		return err
	}
	return s.columns.addFolders(p)
}

// converts reports whether chunks are to give their values types.
func (s *survey) converts() bool { return s.guess != nil && !s.guess.stopped.Load() }

// fork gives a chunk's columns surveys of their own.
func (s *survey) fork(columns []*textColumn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, col := range columns {
		if c := s.columns.byName[col.name]; c != nil {
			col.fork = &col.forkRoom
			c.survey.Fork(col.fork)
		}
	}
}

// take adds what a chunk has shown, as if its values had been observed one by one.
func (s *survey) take(c *textChunk) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	reader := c.file.reader
	if err := reader.admit(c, s); err != nil {
		return err
	}
	for _, col := range c.columns {
		if col.surveyed == nil || col.surveyed.unchosen || col.fork != nil && col.surveyed.survey.Merge(col.fork) {
			continue
		}
		reader.readColumn(c, col, col.surveyed.survey, nil)
		if s.converts() && s.bytes >= s.guess.sampleBytes {
			s.guess.checkColumn(col.surveyed)
		}
	}
	if err := reader.advance(c, s); err != nil {
		return err
	}
	s.bytes += int64(c.used)
	if s.mostBytes > 0 && s.bytes >= s.mostBytes {
		return cmp.Or(s.columns.addFolders(c.file.part), errSampled)
	}
	return nil
}

// endText is for the end of a text file.
func (s *survey) endText(f *textFile) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := f.reader.end(s); err != nil {
		return err
	}
	if err := s.columns.addFolders(f.part); err != nil {
		return err
	}
	if s.guess != nil {
		s.guess.checkFolders(f.part)
	}
	return nil
}

// settle fixes the columns, once the survey is complete. It needs no trial if a guess has been one.
func (s *Source) settle(ctx context.Context, guess *guess) error {
	if s.columns.narrowChoice() {
		if guess != nil {
			guess.fail()
		}
		if err := s.surveyAll(ctx); err != nil {
			return err
		}
	}
	if err := s.settings.checkSkipsUsed(); err != nil {
		return err
	}
	if s.columns.fileCount == 0 {
		return errs.Invalid("%s is empty, so it has no columns", s.parts[0].name)
	}
	if err := s.columns.propose(&s.notes); err != nil {
		return err
	}
	if guess == nil || guess.stopped.Load() || !guess.matches(&s.columns) {
		if err := s.tryTableTypes(ctx); err != nil {
			return err
		}
	}
	return s.columns.settle(&s.notes)
}

// inspect settles the columns or, if the input is all text and is long, guesses them from its start.
func (s *Source) inspect(ctx context.Context) error {
	s.listingNotes = s.notes
	survey := s.newSurvey()
	if !slices.ContainsFunc(s.parts, func(p *part) bool { return !p.isText() }) {
		survey.mostBytes = sampleChunks * int64(s.settings.chunkBytes())
	}
	err := survey.run(s.newPass(ctx, PhaseSurvey), s.parts, s.noRows())
	if errors.Is(err, errSampled) {
		if s.guessColumns(survey.bytes) {
			return nil
		}
		err = s.surveyAll(ctx)
	}
	if err != nil {
		return err
	}
	return s.settle(ctx, nil)
}

func (s *Source) surveyAll(ctx context.Context) error {
	return s.newSurvey().run(s.newPass(ctx, PhaseSurvey), s.parts, s.noRows())
}

func (s *Source) noRows() *emitter { return newEmitter(&columnSet{settings: &s.settings}, nil) }
