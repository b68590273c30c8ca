package arrowconv

import (
	"encoding/json"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
)

// PandasKey is the key of the schema metadata in which pandas describes a data frame.
const PandasKey = "pandas"

// RangeIndexes are the named levels of a data frame's index that are evenly spaced integers. pandas stores the
// bounds of each in the metadata, and no column.
type RangeIndexes []rangeIndex

type rangeIndex struct {
	name        string
	start, step int64
	rows        int64
}

// RangeIndexesOf returns those that a schema describes. It leaves out one that has no name, and so only numbers the
// rows, and one whose name a field has.
func RangeIndexesOf(s *arrow.Schema) (indexes RangeIndexes, _ error) {
	metadata, _ := s.Metadata().GetValue(PandasKey)
	for _, raw := range indexColumns(metadata) {
		var level struct {
			Kind              string
			Name              json.RawMessage
			Start, Stop, Step *big.Int
		}
		_ = json.Unmarshal(raw, &level) // a stored level is only its column's name, and leaves Kind empty
		if level.Kind != "range" || level.Name == nil || string(level.Name) == "null" {
			continue
		}
		var name string
		if json.Unmarshal(level.Name, &name) != nil {
			name = string(level.Name) // a label may be a number
		}
		if s.HasField(name) {
			continue
		}
		rows := rangeLength(level.Start, level.Stop, level.Step)
		if rows < 0 {
			return nil, errs.Invalid("the pandas index %q is not a range of int64: %s", name, resetIndex)
		}
		indexes = append(indexes, rangeIndex{name: name, start: level.Start.Int64(), step: level.Step.Int64(), rows: rows})
	}
	return indexes, nil
}

const resetIndex = "call reset_index() on the data frame, and write it again"

// indexColumns stops at the member that it needs, since Python may write a later one that is not JSON, such as NaN.
func indexColumns(metadata string) (indexes []json.RawMessage) {
	decoder := json.NewDecoder(strings.NewReader(metadata))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		var value json.RawMessage
		name, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return nil
		}
		if name == "index_columns" && json.Unmarshal(value, &indexes) == nil {
			return indexes
		}
	}
	return nil
}

// rangeLength returns the length of Python's range, or -1 if it is malformed or does not fit int64.
func rangeLength(start, stop, step *big.Int) int64 {
	for _, bound := range []*big.Int{start, stop, step} {
		if bound == nil || !bound.IsInt64() {
			return -1
		}
	}
	if step.Sign() == 0 {
		return -1
	}
	span := new(big.Int).Sub(stop, start)
	if span.Sign() != step.Sign() {
		return 0
	}
	rows, rest := new(big.Int).QuoRem(span, step, new(big.Int))
	if rest.Sign() != 0 {
		rows.Add(rows, big.NewInt(1))
	}
	if !rows.IsInt64() {
		return -1
	}
	return rows.Int64()
}

// Fields returns the fields that the indexes would be, had they been stored.
func (r RangeIndexes) Fields() (fields []arrow.Field) {
	for _, index := range r {
		fields = append(fields, arrow.Field{Name: index.name, Type: arrow.PrimitiveTypes.Int64, Nullable: true})
	}
	return fields
}

// Readers returns a reader of each index, from the row of that number, counting from 0. Their values are right only if
// Check then passes.
func (r RangeIndexes) Readers(row int64) (readers []Reader) {
	for _, index := range r {
		next := index.start + row*index.step
		readers = append(readers, func(dst *cell.Vector, count, _ int) error {
			for range count {
				dst.Ints = append(dst.Ints, next)
				next += index.step
			}
			return nil
		})
	}
	return readers
}

// Only returns the indexes that are wanted.
func (r RangeIndexes) Only(wanted func(name string) bool) RangeIndexes {
	return slices.DeleteFunc(slices.Clone(r), func(index rangeIndex) bool { return !wanted(index.name) })
}

// Check refuses an index that was made for other rows, as when they are filtered or split after leaving pandas.
func (r RangeIndexes) Check(rows int64) error {
	for _, index := range r {
		if rows != index.rows {
			return errs.Invalid("the pandas index %q describes %d rows, but there are %d, so its values are lost: %s",
				index.name, index.rows, rows, resetIndex)
		}
	}
	return nil
}
