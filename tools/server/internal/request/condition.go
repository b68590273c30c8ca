package request

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// A condition, and each value of an "in", count as these sizes beside their text.
const (
	conditionBytes = 64
	valueBytes     = 40
)

type condition struct {
	Column string         `json:"column"`
	Op     string         `json:"op"`
	Value  jsontext.Value `json:"value"`
}

// compileConditions returns conditions that all of a scan's queries can share.
func (b *Scan) compileConditions(s *format.Schema, budget *byteBudget) ([]query.Condition, error) {
	where, err := parseConditions(b.whereAsText, s, budget)
	if err != nil {
		return nil, err
	}
	parser := conditionParser{budget: budget}
	for i := range b.Where {
		cond, err := parser.parse(&b.Where[i], s)
		if err != nil {
			return nil, fmt.Errorf("where[%d]: %w", i, err)
		}
		where = append(where, cond)
	}
	var compiled query.Query
	err = compiled.Compile(s, &query.Spec{Where: where})
	return compiled.Where, err
}

type conditionParser struct {
	values text.Parser
	budget *byteBudget
}

func (p *conditionParser) parse(c *condition, s *format.Schema) (cond query.Cond, err error) {
	slot, err := s.Slot(c.Column)
	if err != nil {
		return cond, err
	}
	if err := p.budget.spend(conditionBytes + len(c.Value)); err != nil {
		return cond, err
	}
	column := &s.Stored[slot]
	arity, err := query.ArityOf(c.Op, &column.Type)
	if err != nil {
		return cond, err
	}
	cond = query.Cond{Column: column.Name, Op: c.Op}
	switch {
	case arity == query.OneValue:
		cond.Value, err = p.one(c.Value, &column.Type)
	case arity == query.ManyValues:
		cond.Value, err = p.many(c, &column.Type)
	case isGiven(c.Value):
		err = errs.Invalid("%s takes no value", c.Op)
	}
	return cond, err
}

func (p *conditionParser) one(raw jsontext.Value, t *schema.Type) (any, error) {
	if !isGiven(raw) || raw[0] == '[' || raw[0] == '{' {
		return nil, errs.Invalid("give one value of type %s", t)
	}
	p.values.Reset()
	parsed, err := p.values.ParseJSONScalar(raw, t)
	if err != nil {
		return nil, err
	}
	return cell.Value(&parsed, t), nil
}

func (p *conditionParser) many(c *condition, t *schema.Type) (values []any, _ error) {
	if c.Value.Kind() != '[' {
		return nil, errs.Invalid("%s takes an array of values", c.Op)
	}
	if array(c.Value).isTooLong() {
		return nil, wire.Refuse(wire.TooLarge, "its values are %v", errLongList)
	}
	rest := array(c.Value).items()
	for item := rest.next(); item != nil; item = rest.next() {
		value, err := p.one(item, t)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, p.budget.spend(valueBytes * len(values))
}
