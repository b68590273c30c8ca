package request

import (
	"errors"
	"fmt"
	"math"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// maxScanBytes bounds a scan's bounds and conditions, counted once for each query.
const maxScanBytes = 16 << 20

// Scan is the body of a scan. It has either Queries, or Prefixes and the bounds that they share.
type Scan struct {
	Prefixes array `json:"prefixes"`
	bounds
	Queries list[*keyRange] `json:"queries"`

	Where     list[condition] `json:"where"`
	Columns   list[string]    `json:"columns"`
	Reverse   bool            `json:"reverse"`
	Limit     *uint64         `json:"limit"`
	LimitEach *uint64         `json:"limit_each"`

	// Only a URL gives these.
	prefix      jsontext.Value
	whereAsText []string
}

// bounds are values for the key columns that follow a prefix.
type bounds struct {
	Start   jsontext.Value `json:"start"`
	After   jsontext.Value `json:"after"`
	End     jsontext.Value `json:"end"`
	Through jsontext.Value `json:"through"`
}

type keyRange struct {
	Prefix jsontext.Value `json:"prefix"`
	bounds
}

// MaxRows returns the most rows to send in all.
func (b *Scan) MaxRows() int {
	if rowLimit(b.LimitEach) == 0 {
		return 0
	}
	return rowLimit(b.Limit)
}

func rowLimit(given *uint64) int {
	if given == nil {
		return math.MaxInt
	}
	return int(min(*given, math.MaxInt))
}

// Compile returns the scan's queries, which the caller owns. None gives more than MaxRows, unless that is 0.
func (b *Scan) Compile(s *format.Schema) ([]query.Query, error) {
	ranges, err := b.ranges()
	if err != nil {
		return nil, err
	}
	budget := byteBudget(maxScanBytes / max(len(ranges), 1))
	if err := budget.spend(b.textBytes()); err != nil {
		return nil, err
	}
	where, err := b.compileConditions(s, &budget)
	if err != nil {
		return nil, err
	}
	spec := query.Spec{Reverse: b.Reverse}
	if b.Limit != nil || b.LimitEach != nil {
		spec.Limit = min(rowLimit(b.Limit), rowLimit(b.LimitEach))
	}
	var parser KeyParser
	queries := make([]query.Query, len(ranges))
	for i := range ranges {
		err := parser.setRange(&spec, &ranges[i], s)
		if err == nil {
			err = queries[i].Compile(s, &spec)
		}
		if err != nil {
			return nil, b.inRange(i, err)
		}
		queries[i].Where = where
	}
	return queries, nil
}

// ranges returns a prefix and bounds for each query.
func (b *Scan) ranges() ([]keyRange, error) {
	if b.Queries != nil {
		if b.Prefixes != nil || isGiven(b.Start) || isGiven(b.After) || isGiven(b.End) || isGiven(b.Through) {
			return nil, errs.Invalid("queries cannot go with prefixes, start, after, end or through: give each query its own prefix and bounds")
		}
		return b.ownRanges()
	}
	if err := b.check(); err != nil {
		return nil, err
	}
	if b.Prefixes == nil {
		return []keyRange{{b.prefix, b.bounds}}, nil
	}
	if b.Prefixes.isTooLong() {
		return nil, errLongField("prefixes")
	}
	var ranges []keyRange
	rest := b.Prefixes.items()
	for prefix := rest.next(); prefix != nil; prefix = rest.next() {
		if !isGiven(prefix) {
			return nil, b.inRange(len(ranges), errs.Invalid("a key is never null"))
		}
		ranges = append(ranges, keyRange{prefix, b.bounds})
	}
	return ranges, nil
}

// ownRanges refuses a null query, which would otherwise select every row.
func (b *Scan) ownRanges() ([]keyRange, error) {
	ranges := make([]keyRange, len(b.Queries))
	for i, q := range b.Queries {
		if q == nil {
			return nil, b.inRange(i, errs.Invalid("a query is never null: {} selects every row"))
		}
		ranges[i] = *q
	}
	return ranges, nil
}

// inRange says where in the body the i-th range is.
func (b *Scan) inRange(i int, err error) error {
	switch {
	case b.Queries != nil:
		return fmt.Errorf("queries[%d]: %w", i, err)
	case b.Prefixes != nil:
		return fmt.Errorf("prefixes[%d]: %w", i, err)
	default:
		return err
	}
}

func (b *bounds) textBytes() int { return len(b.Start) + len(b.After) + len(b.End) + len(b.Through) }

func (b *bounds) check() error {
	switch {
	case isGiven(b.Start) && isGiven(b.After):
		return errs.Invalid("start and after are both lower bounds: give one")
	case isGiven(b.End) && isGiven(b.Through):
		return errs.Invalid("end and through are both upper bounds: give one")
	default:
		return nil
	}
}

// setRange sets a Spec's prefix and bounds.
func (p *KeyParser) setRange(spec *query.Spec, r *keyRange, s *format.Schema) (err error) {
	if err := r.check(); err != nil {
		return err
	}
	p.reset()
	spec.Prefix, err = p.goValues(spec.Prefix, r.Prefix, s.Key)
	if errors.Is(err, errManyValues) {
		return errMisfit(r.Prefix, s)
	}
	if err != nil {
		return err
	}
	rest := s.Key[len(spec.Prefix):]
	for _, bound := range [...]struct {
		field string
		raw   jsontext.Value
		key   *query.Key
	}{
		{"start", r.Start, &spec.From},
		{"after", r.After, &spec.After},
		{"end", r.End, &spec.To},
		{"through", r.Through, &spec.Through},
	} {
		*bound.key, err = p.goValues(*bound.key, bound.raw, rest)
		if err != nil || isGiven(bound.raw) && len(*bound.key) == 0 {
			return explainBound(bound.field, bound.raw, rest, err)
		}
	}
	return nil
}

// goValues reads a prefix or a bound, which may be left out, into dst's memory.
func (p *KeyParser) goValues(dst query.Key, raw jsontext.Value, columns []schema.Column) (query.Key, error) {
	dst = dst[:0]
	if !isGiven(raw) {
		return dst, nil
	}
	cells, err := p.add(raw, columns)
	if err != nil {
		return dst, err
	}
	for i := range cells {
		dst = append(dst, cell.Value(&cells[i], &columns[i].Type))
	}
	return dst, nil
}

// explainBound says what is wrong with a bound that has failed to parse, or that has no values.
func explainBound(field string, raw jsontext.Value, rest []schema.Column, err error) error {
	switch {
	case len(rest) == 0:
		return errs.Invalid("%s bounds the key columns after a prefix, but the prefix is the whole key", field)
	case err == nil:
		return errs.Invalid("%s has no values: give at least one, or leave it out", field)
	case errors.Is(err, errManyValues):
		return errs.Invalid("%s: %s has more values than the key has columns after the prefix, %q", field, text.Quote(raw), format.Names(rest))
	default:
		return fmt.Errorf("%s: %w", field, err)
	}
}

// byteBudget is what is left of one query's share of maxScanBytes.
type byteBudget int

func (b *byteBudget) spend(bytes int) error {
	*b -= byteBudget(bytes)
	if *b < 0 {
		return wire.Refuse(wire.TooLarge,
			"the bounds and conditions, counted once for each prefix or query, are over the limit of %d MiB: send fewer at a time", maxScanBytes>>20)
	}
	return nil
}
