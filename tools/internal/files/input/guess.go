package input

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/cistern/cistern/internal/batch"
)

// ErrReadAgain is what Read returns if the columns were guessed and the guess has failed. They are now settled: discard
// the rows, and call Read again.
var ErrReadAgain = errors.New("the columns were not as guessed")

// sampleChunks is how many chunks' worth of text the columns are guessed from.
const sampleChunks = 4

// guess is the columns that the start of the input suggests, and how they are faring.
type guess struct {
	columns     *columnSet
	sampleBytes int64

	stopped atomic.Bool // no more rows are given out
	failed  bool        // the rows that were given out may be wrong, or are not all
	err     error       // about a row, and so to be reported only if the guess holds

	part    *part         // whose rows were last given out
	folders []folderValue // that those were given
}

// guessColumns settles the survey of a sample as if it were all, and reports whether that worked.
func (s *Source) guessColumns(sampleBytes int64) bool {
	guessed := s.columns
	if len(guessed.all) == 0 || guessed.propose(&notes{}) != nil || guessed.settle(&notes{}) != nil {
		return false
	}
	s.guess = &guess{columns: &guessed, sampleBytes: sampleBytes}
	return true
}

// readGuessed surveys all the input, and gives out its rows for as long as the guess seems to hold.
func (s *Source) readGuessed(ctx context.Context, add func(rows *batch.Vectors) error) error {
	g := &guess{columns: s.guess.columns, sampleBytes: s.guess.sampleBytes}
	survey := s.newSurvey()
	survey.guess = g
	if err := survey.run(s.newPass(ctx, PhaseRead), s.parts, newEmitter(g.columns, add)); err != nil {
		return err
	}
	if err := s.settle(ctx, g); err != nil {
		return err
	}
	s.guess = nil
	if g.failed || !g.matches(&s.columns) {
		return ErrReadAgain
	}
	return g.err
}

func (g *guess) fail() {
	g.failed = true
	g.stopped.Store(true)
}

// giveRows keeps any error, since one from later in the survey comes first.
func (s *survey) giveRows(c *textChunk, out *emitter) error {
	g := s.guess
	for _, col := range c.columns {
		// The survey passes over the blanks above the first value of a field with no name, but they may not be nulls.
		hidesBlank := col.csv.hasBlank && (col.absent || col.csv.namedAt > 0)
		if col.unknown && !col.absent || hidesBlank && col.target != nil {
			g.fail()
		}
	}
	if !s.converts() {
		return nil
	}
	if g.part != c.file.part {
		g.startFile(c.file.part, s.columns)
		if g.failed {
			return nil
		}
		g.err = out.setFolders(g.folders)
	}
	if g.err == nil {
		g.err = c.emit(out)
	}
	if g.err != nil {
		g.stopped.Store(true)
	}
	return nil
}

// startFile guesses which of a file's folders are columns, from what its first chunk has shown.
func (g *guess) startFile(p *part, surveyed *columnSet) {
	g.part = p
	g.folders = surveyed.ownFolders(p)
	for i := range g.folders {
		folder := &g.folders[i]
		folder.column = g.columns.byName[folder.name]
		if folder.column == nil {
			g.fail()
		}
	}
}

// checkFolders is for the end of a file, when it is known which of its folders are columns.
func (g *guess) checkFolders(p *part) {
	if g.part == p && !slices.EqualFunc(g.folders, p.folders, func(a, b folderValue) bool { return a.name == b.name }) {
		g.fail()
	}
}

// checkColumn gives up at once if a column's values so far would be read in another way.
func (g *guess) checkColumn(c *column) {
	guessed := g.columns.byName[c.Name]
	if guessed == nil {
		g.fail()
		return
	}
	soFar := *c
	soFar.Type = guessed.Type
	soFar.given = guessed.given
	if soFar.proposeType(g.columns, &notes{}) != nil || !soFar.readsLike(guessed) {
		g.fail()
	}
}

// matches reports whether text would give the same rows with some other columns.
func (g *guess) matches(other *columnSet) bool {
	hasQuotedEmpty := func(c *column) bool { return c.quotedEmpty.Line > 0 }
	if g.columns.bareNulls != other.bareNulls && slices.ContainsFunc(other.all, hasQuotedEmpty) {
		return false
	}
	return slices.EqualFunc(g.columns.all, other.all, (*column).readsLike)
}

func (c *column) readsLike(other *column) bool {
	return c.Name == other.Name && c.Type.Equal(other.Type) && c.spelling == other.spelling && c.exact == other.exact
}
