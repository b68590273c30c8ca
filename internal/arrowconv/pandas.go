package arrowconv

import (
	"encoding/json"
	"math/big"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
)

// PandasKey is the key of the schema metadata in which pandas describes a data frame.
const PandasKey = "pandas"

// RangeIndex is a named index of evenly spaced integers. pandas stores its bounds in the metadata, and no column.
type RangeIndex struct {
	name        string
	start, step int64
	rows        int64
}

// RangeIndexOf returns the index that a schema describes. It returns nil if there is none, if it has no name and so
// only numbers the rows, or if a field has its name.
func RangeIndexOf(s *arrow.Schema) (*RangeIndex, error) {
	metadata, _ := s.Metadata().GetValue(PandasKey)
	indexes := indexColumns(metadata)
	if len(indexes) != 1 {
		return nil, nil
	}
	var described struct {
		Kind              string
		Name              json.RawMessage
		Start, Stop, Step *big.Int
	}
	_ = json.Unmarshal(indexes[0], &described) // a stored index is only its column's name, and leaves Kind empty
	if described.Kind != "range" || described.Name == nil || string(described.Name) == "null" {
		return nil, nil
	}
	var name string
	if json.Unmarshal(described.Name, &name) != nil {
		name = string(described.Name) // a label may be a number
	}
	if s.HasField(name) {
		return nil, nil
	}
	rows := rangeLength(described.Start, described.Stop, described.Step)
	if rows < 0 {
		return nil, errs.Invalid("the pandas index %q is not a range of int64: %s", name, resetIndex)
	}
	return &RangeIndex{name: name, start: described.Start.Int64(), step: described.Step.Int64(), rows: rows}, nil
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

// Field returns the field that the index would be, had it been stored.
func (r *RangeIndex) Field() arrow.Field {
	return arrow.Field{Name: r.name, Type: arrow.PrimitiveTypes.Int64, Nullable: true}
}

// At returns the index of a row, counting from 0. It is right only if Check then passes.
func (r *RangeIndex) At(row int64) cell.Cell { return cell.Cell{Int: r.start + row*r.step} }

// Check refuses an index that was made for other rows, as when they are filtered or split after leaving pandas.
func (r *RangeIndex) Check(rows int64) error {
	if rows != r.rows {
		return errs.Invalid("the pandas index %q describes %d rows, but there are %d, so its values are lost: %s",
			r.name, r.rows, rows, resetIndex)
	}
	return nil
}
