package build

import (
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
)

// layout is the columns that rows have on their way to files: the stored ones, then a tag and, in a layer with several
// hashed partitions, the partition. A tag is the row's number in the input, times two, plus one if the row is dead.
type layout struct {
	schema *format.Schema
	hashed bool
	// The tag's position is also the count of the stored columns.
	tag, partition int
	// keyOrder has the columns that put rows in the order of the files.
	keyOrder []int
}

func newLayout(config *Config) *layout {
	s := config.Header.Schema
	l := &layout{schema: s, hashed: config.Hashed(), tag: len(s.Stored), partition: len(s.Stored) + 1}
	if l.hashed {
		l.keyOrder = append(l.keyOrder, l.partition)
	}
	for slot := range s.Key {
		l.keyOrder = append(l.keyOrder, slot)
	}
	return l
}

func (l *layout) newRows() cell.Columns {
	rows := append(cell.NewColumns(l.schema.Stored), cell.Vector{})
	if l.hashed {
		rows = append(rows, cell.Vector{})
	}
	return rows
}

func (l *layout) number(rows cell.Columns, row int) int64 { return rows[l.tag].Ints[row] >> 1 }
func (l *layout) isDead(rows cell.Columns, row int) bool  { return rows[l.tag].Ints[row]&1 != 0 }

// appendRows copies rows of the stored columns, and numbers them from first on. Dead ones get no values.
func (l *layout) appendRows(dst, src cell.Columns, dead []bool, from, to int, first int64) {
	for from < to {
		isDead := len(dead) > 0 && dead[from]
		end := to
		if len(dead) > 0 {
			for end = from + 1; end < to && dead[end] == isDead; {
				end++
			}
		}
		for slot := range src {
			if isDead && slot >= len(l.schema.Key) {
				dst[slot].AppendZeros(end - from)
			} else {
				dst[slot].AppendRange(&src[slot], from, end)
			}
		}
		l.appendTags(dst, first, end-from, isDead)
		first += int64(end - from)
		from = end
	}
}

func (l *layout) appendTags(dst cell.Columns, first int64, count int, dead bool) {
	var tags []int64
	dst[l.tag].Ints, tags = cell.Extend(dst[l.tag].Ints, count)
	tag := first<<1 | cell.OfBool(dead).Int
	for i := range tags {
		tags[i] = tag + int64(i)<<1
	}
	if l.hashed {
		dst[l.partition].AppendZeros(count)
	}
}

// place fills in the partitions of a hashed layer's rows.
func (l *layout) place(rows cell.Columns, partitioner schema.Partitioner, partitions int) {
	partitionKey := make(cell.Row, len(l.schema.PartitionKey))
	for row := range rows.Len() {
		hash := key.Hash(partitioner, rows.Row(row, partitionKey), l.schema.Key)
		rows[l.partition].Ints[row] = int64(key.HashPartition(hash, partitions))
	}
}

func (l *layout) appendKey(dst []byte, rows cell.Columns, row int) []byte {
	return key.AppendAt(dst, rows[:len(l.schema.Key)], row)
}

func (l *layout) appendPartitionKey(dst []byte, rows cell.Columns, row int) []byte {
	return key.AppendAt(dst, rows[:len(l.schema.PartitionKey)], row)
}

func (l *layout) describeKey(rows cell.Columns, row int) string {
	return cell.Describe(rows.Row(row, make(cell.Row, len(l.schema.Key))), l.schema.Key)
}

// partitionOf returns the partition of a row that has been placed.
func (l *layout) partitionOf(bounds [][]byte, rows cell.Columns, row int) int {
	switch {
	case l.hashed:
		return int(rows[l.partition].Ints[row])
	case len(bounds) == 0:
		return 0
	default:
		return key.RangePartition(bounds, l.appendPartitionKey(nil, rows, row))
	}
}

// inputBytes returns the size by which partitions are counted: that of the values, at their types' widths.
func (l *layout) inputBytes(rows cell.Columns) (size int64) {
	for slot, column := range l.schema.Stored {
		width := 8
		switch kind := column.Type.Kind; {
		case cell.IsBytes(&column.Type), kind == schema.Bool, kind == schema.Int8:
			width = 1
		case kind == schema.Int16, kind == schema.Int32, kind == schema.Date, kind == schema.Float32:
			width = 4
		}
		size += int64(width*rows.Len() + len(rows[slot].Data))
	}
	return size
}
