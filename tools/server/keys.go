package server

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
	"github.com/cistern/cistern/tools/internal/selection"
)

// keyParser reads keys, and keeps the last one's cells.
type keyParser struct {
	text.Parser
	cells   cell.Row
	spelled []byte // the values of a query, which cells may borrow
}

// fromQuery reads one key parameter for each key column.
func (p *keyParser) fromQuery(dst reader.Key, values []string, s *format.Schema) (reader.Key, error) {
	if len(values) != len(s.Key) {
		return nil, errs.Invalid("give one key parameter for each column of the key (%s), not %d", s.DescribeKey(), len(values))
	}
	p.spelled = p.spelled[:0]
	return p.parse(dst, len(values), s, func(i int, t *schema.Type) (cell.Cell, error) {
		start := len(p.spelled)
		p.spelled = append(p.spelled, values[i]...)
		return p.Parse(p.spelled[start:], t)
	})
}

// fromJSON reads an array of at least so many of a key's values. A lone value stands for an array of one.
func (p *keyParser) fromJSON(raw jsontext.Value, least int, s *format.Schema) (reader.Key, error) {
	values := list[jsontext.Value]{raw}
	if raw.Kind() == '[' && json.Unmarshal(raw, &values) != nil || len(values) < least || len(values) > len(s.Key) {
		return nil, errs.Invalid("%s does not fit the key (%s)", text.Quote(raw), s.DescribeKey())
	}
	return p.parse(nil, len(values), s, func(i int, t *schema.Type) (cell.Cell, error) { return p.ParseJSON(values[i], t) })
}

func (p *keyParser) parse(dst reader.Key, n int, s *format.Schema, value func(int, *schema.Type) (cell.Cell, error)) (reader.Key, error) {
	p.Reset()
	p.cells = slices.Grow(p.cells[:0], n)[:n]
	if err := selection.ParseKey(p.cells, s.Key, value); err != nil {
		return nil, err
	}
	return selection.AppendValues(dst, p.cells, s.Key), nil
}

// prefixQueries returns a query for each item of a body's field, which has at least so many of a key's values.
func prefixQueries(s *snapshot, field string, items []jsontext.Value, least int) ([]reader.Query, error) {
	var parser keyParser
	queries := make([]reader.Query, len(items))
	for i, item := range items {
		prefix, err := parser.fromJSON(item, least, s.version.Schema)
		if err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", field, i, err)
		}
		queries[i].Prefix = prefix
	}
	return queries, nil
}
