package request

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// Batch is the body of a get of many keys.
type Batch struct {
	Keys    array        `json:"keys"`
	Columns list[string] `json:"columns"`
}

// Check refuses a body that has no keys field, or too many keys.
func (b *Batch) Check() error {
	if b.Keys == nil {
		return errs.Invalid(`the body has no keys: send {"keys": [[VALUE, ...], ...]}`)
	}
	if b.Keys.isTooLong() {
		return errLongField("keys")
	}
	return nil
}

// KeyParser reads keys, which it lends until it is next used. Using it again saves allocating.
type KeyParser struct {
	values text.Parser
	keys   []cell.Row
	cells  cell.Row
	first  cell.Row // the values so far of a joined key
	copied []byte   // the text of FromText's values, which cells may borrow
}

func (p *KeyParser) reset() {
	p.values.Reset()
	p.keys = p.keys[:0]
	p.cells = p.cells[:0]
	p.copied = p.copied[:0]
}

// FromText reads one value for each key column, and returns a list of that one key.
func (p *KeyParser) FromText(values []string, s *format.Schema) ([]cell.Row, error) {
	if len(values) != len(s.Key) {
		return nil, errs.Invalid("give one key parameter for each column of the key (%s), not %d", s.DescribeKey(), len(values))
	}
	p.reset()
	for i, value := range values {
		start := len(p.copied)
		p.copied = append(p.copied, value...)
		parsed, err := p.values.Parse(p.copied[start:], &s.Key[i].Type)
		if err != nil {
			return nil, inKeyColumn(&s.Key[i], err)
		}
		p.cells = append(p.cells, parsed)
	}
	p.keys = append(p.keys, p.cells)
	return p.keys, nil
}

// FromBatch reads the keys of a body that has passed Check.
func (p *KeyParser) FromBatch(b *Batch, s *format.Schema) ([]cell.Row, error) {
	p.reset()
	rest := b.Keys.items()
	for item := rest.next(); item != nil; item = rest.next() {
		key, err := p.add(item, s.Key)
		if errors.Is(err, errManyValues) || err == nil && len(key) < len(s.Key) {
			err = errMisfit(item, s)
		}
		if err != nil {
			return nil, fmt.Errorf("keys[%d]: %w", len(p.keys), err)
		}
		p.keys = append(p.keys, key)
	}
	return p.keys, nil
}

var errManyValues = errors.New("there are more values than columns")

func errMisfit(raw jsontext.Value, s *format.Schema) error {
	return errs.Invalid("%s does not fit the key (%s)", text.Quote(raw), s.DescribeKey())
}

// add reads an array of values for the first of some key columns, or one value by itself. The cells last until reset.
func (p *KeyParser) add(raw jsontext.Value, columns []schema.Column) (cell.Row, error) {
	start := len(p.cells)
	if raw[0] != '[' {
		err := p.addValue(raw, columns)
		return p.cells[start:], err
	}
	rest := array(raw).items()
	for item := rest.next(); item != nil; item = rest.next() {
		if err := p.addValue(item, columns); err != nil {
			return nil, err
		}
		columns = columns[1:]
	}
	return p.cells[start:], nil
}

// addValue reads a value for the first of the columns.
func (p *KeyParser) addValue(raw jsontext.Value, columns []schema.Column) error {
	if len(columns) == 0 {
		return errManyValues
	}
	parsed, err := p.values.ParseJSONScalar(raw, &columns[0].Type)
	if err == nil && parsed.Null {
		err = errs.Invalid("a key is never null")
	}
	if err != nil {
		return inKeyColumn(&columns[0], err)
	}
	p.cells = append(p.cells, parsed)
	return nil
}

func inKeyColumn(column *schema.Column, err error) error {
	return fmt.Errorf("key column %q: %w", column.Name, err)
}
