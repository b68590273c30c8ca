package format_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// sampleTable has every encoding, and ancestors. Its key ends in a string or in an integer.
func sampleTable(t testing.TB, compression schema.Compression, endsInString bool) (store.Dir, tabletest.Layout) {
	options := writer.Options{
		Key: []string{"name", "n"}, Compression: compression, Partitions: 2, BlockSize: 512, Metadata: map[string]string{"a": "b"},
		Columns: tabletest.Columns(t, "n", "int64", "name", "string", "kind", "string", "text", "binary", "list", "list<decimal(20,2)>", "f", "float64"),
	}
	if endsInString {
		slices.Reverse(options.Key)
	}
	var rows [][]any
	for i := range 60 {
		n, name := i*i, fmt.Sprint("street ", i/5*(i/5))
		if endsInString { // so that the first key column has runs either way
			n, name = i/8*(i/8)<<20+i/8, fmt.Sprint("street ", i)
		}
		row := []any{n, name, []string{"primary", "service"}[i%2], fmt.Sprint(i * i), nil, nil}
		if i%7 == 0 {
			row[3], row[4], row[5] = nil, []any{"1.5", nil}, float64(i)
		}
		rows = append(rows, row)
	}
	dir := tabletest.Dir(t)
	for range 4 {
		tabletest.Write(t, dir, options, rows...)
	}
	return dir, tabletest.Inspect(t, dir)
}

// sampleLayouts returns tables of both keys, plain and compressed. Even positions share a schema, as do odd ones.
func sampleLayouts(f *testing.F) (layouts []tabletest.Layout) {
	for _, compression := range []schema.Compression{schema.None, schema.Zstd} {
		for _, endsInString := range []bool{false, true} {
			_, layout := sampleTable(f, compression, endsInString)
			layouts = append(layouts, layout)
		}
	}
	return layouts
}

// useBlock calls every accessor and search. None may panic or leave the block, whatever its bytes, and the
// ways of reading a value must agree.
func useBlock(t *testing.T, b format.Block, columns []schema.Column, keys int) {
	row, values := make(cell.Row, len(columns)), make(cell.Row, len(columns))
	var valueSlots []int
	for slot := keys; slot < len(columns); slot++ {
		valueSlots = append(valueSlots, slot)
	}
	for at := b.Rows() - 1; at >= 0; at -= 1 + b.Rows()/16 {
		b.Row(at, row, nil)
		b.PrefetchRow(valueSlots, at, new(format.Lines))
		b.PrefetchStrings(valueSlots, at)
		b.Values(valueSlots, at, values)
		for slot := range columns {
			b.PrefetchColumn(slot, at, b.Rows())
			b.PrefetchData(slot, at, b.Rows())
			inColumn := readAsColumn(b, slot, at, cell.IsBytes(&columns[slot].Type))
			if !row[slot].Null {
				require.Zero(t, cell.Compare(&row[slot], &inColumn))
				require.True(t, slot < keys || cell.Compare(&row[slot], &values[slot]) == 0)
			}
		}
		var guesser format.RowGuesser
		guesser.Learn(b, &format.Guess{}, at, valueSlots)
		guesser.Prefetch(b, &format.Guess{})
		_ = b.CheckHeads(keys, at) // either answer may be right
		search(t, b, row[:keys])
		for slot := range keys {
			row[slot].Int++
			row[slot].Bytes = row[slot].Bytes[:len(row[slot].Bytes)/2]
			search(t, b, row[:keys])
		}
	}
}

// readAsColumn reads a value as one of a batch that goes on to the block's end.
func readAsColumn(b format.Block, slot, row int, isBytes bool) cell.Cell {
	from := row / 2
	room := make([]int64, b.Rows()-from+1)
	if !isBytes {
		b.Ints(slot, from, room[:b.Rows()-from])
		return cell.Cell{Int: room[row-from]}
	}
	starts, ends := b.Spans(slot, from, room, make([]int64, b.Rows()-from))
	return cell.Cell{Bytes: slices.Concat(b.Prefix(slot), b[starts[row-from]:ends[row-from]])}
}

func search(t *testing.T, b format.Block, key cell.Row) {
	for n := range len(key) + 1 {
		if first, r := b.Seek(key[:n]), b.Narrow(b.All(), key[:n]); min(first, r.Lo) < 0 || r.Lo > r.Hi || max(first, r.Hi) > b.Rows() {
			t.Fatalf("a search of %d rows gave %d and %v", b.Rows(), first, r)
		}
	}
	if at := b.Candidate(b.All(), key); at >= b.Rows() {
		t.Fatalf("row %d of %d is a candidate", at, b.Rows())
	} else if at >= 0 {
		b.Confirm(key, at)
	}
}

func FuzzBlock(f *testing.F) {
	layouts, compressed := sampleLayouts(f), 0
	for i, layout := range layouts {
		for _, child := range layout.Files[0].Blocks {
			stored := layout.Files[0].Bytes(child.Extent)
			f.Add(stored, child.Count, uint8(i))
			if format.IsCompressed(stored) {
				compressed++
			}
		}
	}
	require.Positive(f, compressed)
	var buffer []byte
	f.Fuzz(func(t *testing.T, stored []byte, rows uint16, which uint8) {
		s := layouts[which%2].Index.Schema
		if block, err := format.ParseBlock(slices.Clip(stored), int(rows), s, &buffer); err != nil {
			require.ErrorIs(t, err, reader.ErrCorrupt)
		} else {
			useBlock(t, slices.Clip(block), s.Stored, len(s.Key))
		}
	})
}

func FuzzNode(f *testing.F) {
	layouts := sampleLayouts(f)
	for i, layout := range layouts {
		file, root := layout.Files[0], layout.Index.Files[0].Root
		f.Add(file.Bytes(root), root.Offset, false, uint8(i))
		f.Add(file.Bytes(file.Leaves[0].Extent), file.Leaves[0].Offset, true, uint8(i))
	}
	for _, every := range []int{1, 3, 1000} { // a run, a bitmap and an array
		key := layouts[0].Index.Schema.Key
		leaf := format.NewNodeBuilder(key)
		for row := 0; row < 20_000; row += every {
			leaf.AddDead(row)
		}
		leaf.AddPartitionKey(0)
		leaf.AddChild(format.Child{Count: 20_000}, make(cell.Row, len(key)), 0)
		encoded := leaf.Finish(nil)
		node, err := format.ParseNode(encoded, 0, key, true)
		require.NoError(f, err)
		require.Equal(f, []bool{true, every == 1, false}, []bool{node.Dead.Has(0, 3000), node.Dead.Has(0, 3001), node.Dead.Has(1, 0)})
		f.Add(encoded, uint32(0), true, uint8(0))
	}
	f.Fuzz(func(t *testing.T, data []byte, offset uint32, isLeaf bool, which uint8) {
		key := layouts[which%2].Index.Schema.Key
		node, err := format.ParseNode(slices.Clip(data), offset, key, isLeaf)
		if err != nil {
			require.ErrorIs(t, err, reader.ErrCorrupt)
			return
		}
		require.Equal(t, node.Keys.Rows(), node.Len())
		require.LessOrEqual(t, node.Child(node.Len()-1).End(), int64(offset))
		useBlock(t, slices.Clip(node.Keys), key, len(key))
		last := make(cell.Row, len(key))
		node.Keys.Row(node.Len()/2, last, nil)
		for _, nudge := range []int64{0, 1, -2, 1 << 62} {
			last[0].Int += nudge
			last[0].Bytes = append(bytes.Clone(last[0].Bytes[:len(last[0].Bytes)*7/8]), byte(nudge))
			for n := range len(key) + 1 {
				require.LessOrEqual(t, uint(node.Seek(last[:n])), uint(node.Len()))
				located, _ := node.Locate(last[:n], true)
				require.Equal(t, node.Seek(last[:n]), located)
			}
		}
		_ = node.HeapBytes()
		var marked int64
		for _, row := range []int{0, 1, 63, 64, 5000, format.MaxBlockRows} {
			if node.Dead.Has(0, row) {
				marked++
			}
		}
		if dead, err := node.Dead.Count(); err == nil {
			require.GreaterOrEqual(t, dead, marked)
		}
		if isLeaf {
			for _, hash := range []uint64{0, format.FilterHash(data), ^uint64(0)} {
				node.Filter.Prefetch(hash)
				require.Equal(t, node.Filter.Audit()(hash), node.Filter.MayContain(hash))
			}
		}
	})
}

func TestACompressedBlockCannotDeclareAnyLength(t *testing.T) {
	_, layout := sampleTable(t, schema.Zstd, false)
	child := layout.Files[0].Blocks[0]
	stored := layout.Files[0].Bytes(child.Extent)
	require.True(t, format.IsCompressed(stored))
	length := binary.LittleEndian.Uint32(stored[4:])
	for declared, message := range map[uint32]string{1: "does not inflate", length - 1: "inflate", length + 1: "inflates to", 1 << 31: "past the limit"} {
		binary.LittleEndian.PutUint32(stored[4:], declared)
		_, err := format.ParseBlock(stored, int(child.Count), layout.Index.Schema, new([]byte))
		require.ErrorIs(t, err, reader.ErrCorrupt)
		require.ErrorContains(t, err, message)
	}
}

// A long partition key that repeats takes no room in a builder, but is stored for each child once another joins it.
func TestAFullNodeIsSmallEnoughToRead(t *testing.T) {
	const readersLimit = 65 << 20
	builder := format.NewNodeBuilder(tabletest.Columns(t, "name", "string", "n", "int64"))
	for _, letter := range []byte("ab") {
		name := bytes.Repeat([]byte{letter}, schema.MaxKeyBytes-8)
		for i := int64(0); i < 20_000 && !builder.Full(); i++ {
			builder.AddChild(format.Child{}, cell.Row{{Bytes: name}, {Int: i}}, 0)
		}
	}
	require.Less(t, builder.Size(), readersLimit)
	require.True(t, builder.Full())
}
