package tabletest

import (
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// Block encodes a few rows, whatever their order. The first keys of columns are the key.
func Block(columns []schema.Column, keys int, rows ...cell.Row) format.Block {
	values := cell.NewColumns(columns)
	for _, row := range rows {
		for slot := range row {
			values[slot].AppendCell(&row[slot])
		}
	}
	block, _ := format.NewBlockBuilder(columns, keys, format.MaxBlockSize).Append(nil, values, 0, len(rows))
	return block
}
