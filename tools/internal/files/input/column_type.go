package input

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/errs"
	tableformat "github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

var stringType = schema.Type{Kind: schema.String}

// proposeType takes the column's type from --type, the files' schemas, the table or its values, in that order. In a
// rebuild the table's type may be "on trial": it is kept only if a further pass shows that every value fits it.
func (c *column) proposeType(s *columnSet, notes *notes) error {
	switch {
	case c.given:
		return c.setType(c.Type, s.habits)
	case c.problem != nil:
		return c.problem
	case c.declared != nil:
		return c.impose(c.declaredType(), s.habits)
	case c.known == nil:
		return c.takeInferred(s.habits, notes)
	case c.known.Type.Kind == schema.String && c.survey.CheckNulls() != nil: // any text would fit
		return c.explain(c.survey.CheckNulls())
	case s.settings.Append:
		return c.impose(c.known.Type, s.habits)
	case c.impose(c.known.Type, s.habits) != nil:
		return c.takeInferred(s.habits, notes)
	}
	c.onTrial = c.exact
	if found, err := c.infer(s.habits); err == nil && c.Type.Kind == schema.String && found.Type.Kind != schema.String {
		notes.add("column %q stays text, as in the table; %s with --force would change that", c.Name, text.TypeFlag(c.Name, found.Type.String()))
	}
	return nil
}

func (c *column) setType(t schema.Type, habits text.Habits) (err error) {
	c.Type = t
	c.spelling, err = c.survey.Spell(&c.Type, habits)
	return c.explain(err)
}

// impose gives the column a type from a schema or the table. Unless inference would choose the same type, it also
// requires each text value to fit that type unchanged.
func (c *column) impose(t schema.Type, habits text.Habits) error {
	if err := c.setType(t, habits); err != nil || c.survey.IsEmpty() || t.Kind == schema.String {
		return err
	}
	if folder := c.ambiguousFolder(&t, c.spelling); folder != "" {
		return errs.Invalid("the folder %s would be changed by the column's type: pass %s to accept that", folder, text.TypeFlag(c.Name, t.String()))
	}
	c.exact = !c.wouldInfer(t, habits)
	return nil
}

// wouldInfer reports whether a first build would infer the type t from the column's text.
func (c *column) wouldInfer(t schema.Type, habits text.Habits) bool {
	found, err := c.infer(habits)
	return err == nil && tableformat.SameButForNulls(found.Type, t)
}

func (c *column) takeInferred(habits text.Habits, notes *notes) error {
	found, err := c.infer(habits)
	c.Type = found.Type
	c.spelling = found.Spelling
	c.exact = false
	for _, note := range found.Notes {
		notes.add("column %q %s", c.Name, note)
	}
	return c.explain(err)
}

// infer returns what a first build would make of the column's text.
func (c *column) infer(habits text.Habits) (text.Finding, error) {
	found, err := c.survey.Infer(habits)
	if err != nil {
		return found, err
	}
	if folder := c.ambiguousFolder(&found.Type, found.Spelling); folder != "" {
		note := fmt.Sprintf("is text, because as %s the folder %s would not keep its spelling", found.Type, folder)
		return text.Finding{Type: stringType, Notes: []string{note}}, nil
	}
	return found, nil
}

// explain names the column in an error about its values.
func (c *column) explain(err error) error {
	if null, ok := errors.AsType[*text.LooksNullError](err); ok {
		return errs.Invalid("column %q: %w: pass --null %s if it is one, with %s if it is in quotes; or %s to keep it",
			c.Name, err, text.ShellWord(null.Text), text.TypeFlag(c.Name, "TYPE"), text.TypeFlag(c.Name, "string"))
	}
	if err != nil {
		return errs.Invalid("column %q: %w", c.Name, err)
	}
	return nil
}

// tryTableTypes reads the text again if a rebuild has columns on trial. A column with a value that does not fit the
// table's type unchanged gets its inferred type instead, and the guards then judge that change.
func (s *Source) tryTableTypes(ctx context.Context) error {
	tried := slices.DeleteFunc(slices.Clone(s.columns.all), func(c *column) bool { return !c.onTrial })
	if len(tried) == 0 {
		return nil
	}
	out := newEmitter(&s.columns, func(*batch.Vectors) error { return nil })
	out.trial = &trial{left: len(tried)}
	if err := s.readInto(s.newPass(ctx, PhaseSurvey), out); err != nil && !errors.Is(err, errTrialOver) {
		return err
	}
	for _, c := range tried {
		if c.trialErr == nil {
			continue
		}
		if err := c.takeInferred(s.columns.habits, &s.notes); err != nil {
			return err
		}
		if !tableformat.SameButForNulls(c.Type, c.known.Type) {
			s.notes.add("column %q cannot stay %s, as it is in the table: %v", c.Name, c.known.Type, c.trialErr)
		}
	}
	return nil
}

// trial is a reading in which a bad value only rules out its column's type.
type trial struct {
	left int // columns that have not failed
}

var errTrialOver = errors.New("every column has failed its trial")

func (t *trial) fail(c *column, where string, err error) error {
	c.onTrial = false
	c.trialErr = fmt.Errorf("%s: %w", where, err)
	if null, ok := errors.AsType[*text.LooksNullError](err); ok {
		c.trialErr = fmt.Errorf("%w; %s", c.trialErr, nullAdvice(null))
	}
	t.left--
	if t.left == 0 {
		return errTrialOver
	}
	return nil
}
