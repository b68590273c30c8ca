package server

import (
	"fmt"
	"math"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// A scan holds a copy of its bounds and conditions for each prefix, at about these sizes beside their text.
const (
	conditionBytes = 64
	valueBytes     = 40
	maxScanBytes   = 16 << 20
)

type scanRequest struct {
	Prefixes list[jsontext.Value] `json:"prefixes"`
	Start    jsontext.Value       `json:"start"`
	End      jsontext.Value       `json:"end"`
	Where    list[condition]      `json:"where"`
	Columns  list[string]         `json:"columns"`
	Limit    *uint64              `json:"limit"`
}

type condition struct {
	Column string         `json:"column"`
	Op     string         `json:"op"`
	Value  jsontext.Value `json:"value"`
}

func (s *Server) scan(w http.ResponseWriter, r *http.Request, t *table) error {
	var body scanRequest
	p, mediaType, err := readRowsRequest(w, r, &body, typeNDJSON, typeJSONL, typeJSON, typeArrow)
	if err != nil {
		return err
	}
	return t.read(r.Context(), w, p.version, func(snap *snapshot) error {
		shown, err := t.project(snap, p.columns, body.Columns)
		if err != nil {
			return err
		}
		queries, err := body.queries(snap)
		if err != nil {
			return err
		}
		claim := s.readBudget.Claim(r.Context())
		defer claim.End()
		return s.sendRows(w, rowFormat{mediaType: mediaType, projection: shown, claim: claim}, func(emit func([]any) error) error {
			emit = t.whileLive(snap, emit)
			left := uint64(math.MaxUint64)
			if body.Limit != nil {
				left = *body.Limit
			}
			for row, err := range shown.rows.Scan(claim, queries...) {
				if err != nil || left == 0 {
					return err
				}
				if left--; left == 0 {
					return emit(row)
				} else if err := emit(row); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (b *scanRequest) queries(s *snapshot) ([]reader.Query, error) {
	prefixes := b.Prefixes
	if prefixes == nil {
		prefixes = list[jsontext.Value]{jsontext.Value("[]")}
	}
	operands := operandParser{budget: maxScanBytes/max(len(prefixes), 1) - len(b.Start) - len(b.End)}
	where := make([]reader.Cond, len(b.Where))
	for i := range where {
		var err error
		if where[i], err = operands.condition(b.Where[i], s.version.Schema); err != nil {
			return nil, fmt.Errorf("where[%d]: %w", i, err)
		}
	}
	if err := operands.spend(0); err != nil {
		return nil, err
	}
	queries, err := prefixQueries(s, "prefixes", prefixes, 0)
	for i := 0; i < len(queries) && err == nil; i++ {
		q := &queries[i]
		rest := s.version.Schema.Key[len(q.Prefix):]
		q.Where = where
		if q.From, err = operands.bound("start", b.Start, rest); err == nil {
			q.To, err = operands.bound("end", b.End, rest)
		}
	}
	return queries, err
}

// operandParser reads the values of bounds and conditions.
type operandParser struct {
	text.Parser
	budget int // the bytes left to one prefix
}

func (p *operandParser) spend(bytes int) error {
	if p.budget -= bytes; p.budget < 0 {
		return tooLarge("the bounds and conditions, counted once for each prefix, are over the limit of %d MiB: send fewer at a time", maxScanBytes>>20)
	}
	return nil
}

func isGiven(raw jsontext.Value) bool { return len(raw) > 0 && raw.Kind() != 'n' }

func (p *operandParser) value(raw jsontext.Value, t *schema.Type) (any, error) {
	if kind := raw.Kind(); !isGiven(raw) || kind == '[' || kind == '{' {
		return nil, errs.Invalid("give one value of type %s", t)
	}
	p.Reset()
	parsed, err := p.ParseJSON(raw, t)
	if err != nil {
		return nil, err
	}
	return cell.Value(&parsed, t), nil
}

// bound reads a value of the first of the key's columns that a prefix leaves.
func (p *operandParser) bound(field string, raw jsontext.Value, rest []schema.Column) (reader.Key, error) {
	if !isGiven(raw) {
		return nil, nil
	}
	if len(rest) == 0 {
		return nil, errs.Invalid("%s bounds the key column after a prefix, but a prefix is the whole key", field)
	}
	value, err := p.value(raw, &rest[0].Type)
	if err != nil {
		return nil, fmt.Errorf("%s bounds key column %q: %w", field, rest[0].Name, err)
	}
	return reader.Key{value}, nil
}

func (p *operandParser) condition(c condition, s *format.Schema) (cond reader.Cond, err error) {
	slot, err := s.Slot(c.Column)
	if err != nil {
		return cond, err
	}
	if err := p.spend(conditionBytes + len(c.Value)); err != nil {
		return cond, err
	}
	t := &s.Stored[slot].Type
	switch cond = (reader.Cond{Column: s.Stored[slot].Name, Op: c.Op}); {
	case c.Op == "null" || c.Op == "notnull":
		if isGiven(c.Value) {
			err = errs.Invalid("%s takes no value", c.Op)
		}
	case t.Kind.Nested():
		err = errs.Invalid("a %s takes only null and notnull", t.Kind)
	case c.Op == "in":
		cond.Value, err = p.values(c.Value, t)
	default:
		cond.Value, err = p.value(c.Value, t)
	}
	return cond, err
}

func (p *operandParser) values(raw jsontext.Value, t *schema.Type) ([]any, error) {
	if raw.Kind() != '[' {
		return nil, errs.Invalid("in takes an array of values")
	}
	var items list[jsontext.Value]
	if json.Unmarshal(raw, &items) != nil {
		return nil, tooLarge("its values are %v", errLongList)
	}
	values, err := make([]any, len(items)), p.spend(valueBytes*len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		values[i], err = p.value(items[i], t)
	}
	return values, err
}
