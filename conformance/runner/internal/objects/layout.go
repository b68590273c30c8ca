package objects

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

// LayOut makes the table of a rebuild whose columns are its key, with each row in the partition that the step has
// Placed it in. So a reader can be asked for keys where Spark put them, under bounds that Spark chose. The encodings are
// the plainest that the format allows, and unlike those that a real writer would pick.
func LayOut(step model.Step, bounds []model.Row) Set {
	id := strings.Repeat("0", 32)
	index := RangeIndex{
		Requirements: Requirements{FormatVersion: 1},
		Write:        Write{ID: "0-" + id},
		Schema:       Schema{PartitionKey: uint16(step.PartitionKey)},
		Partitioner:  uint8(slices.Index(Partitioners, step.Partitioner)),
		Partitions:   uint32(step.Partitions),
		BlockSize:    1 << 20,
	}
	for i, column := range step.Columns {
		index.Schema.Columns = append(index.Schema.Columns, Column{Name: column.Name, Kind: uint8(slices.Index(Kinds, column.Type))})
		index.Schema.Key = append(index.Schema.Key, uint16(i))
	}
	for _, bound := range bounds {
		index.Bounds = append(index.Bounds, Bound{[]byte(step.Encode(bound))})
	}
	layer, set, partitions := &Layer{RangeIndex: index}, Set{}, Partition(step, step.Placed)
	for i, partition := range slices.Sorted(maps.Keys(partitions)) {
		file := Describe(step.Schema, partition, partitions[partition])
		file.Name = fmt.Sprintf("%d-keys.cst", partition)
		data := layOutFile(step.Schema, partitions[partition], &file)
		layer.Files = append(layer.Files, file)
		set[layer.FilePath(i)] = data
	}
	table := Table{
		Set:     set,
		Pointer: Pointer{Format: 1, Version: 1, Manifest: Ref{Path: "manifests/1-" + id + ".manifest"}},
		Manifest: Manifest{
			Requirements: index.Requirements, TableID: id, Version: 1, Write: index.Write, Schema: index.Schema,
			RowsVersion: 1, Oldest: 1, ResetVersion: 1,
		},
		Layers: []*Layer{layer},
	}
	table.SaveIndexes()
	return set
}

// Partition returns the keys of each partition in order, given the partition of each of a step's rows.
func Partition(step model.Step, placed []int) map[int][]model.Row {
	byEncoding := map[string]int{}
	for i, row := range step.Rows {
		byEncoding[step.Encode(step.KeyOf(row))] = i
	}
	partitions := map[int][]model.Row{}
	for _, encoded := range slices.Sorted(maps.Keys(byEncoding)) {
		i := byEncoding[encoded]
		partitions[placed[i]] = append(partitions[placed[i]], step.KeyOf(step.Rows[i]))
	}
	return partitions
}

// Describe returns what the entry of a file must say about its keys, which are in order.
func Describe(s model.Schema, partition int, keys []model.Row) File {
	file := File{
		Partition: uint32(partition), Rows: uint32(len(keys)),
		FirstKey: []byte(s.Encode(keys[0])), LastKey: []byte(s.Encode(keys[len(keys)-1])),
	}
	for column := range s.Key {
		var values []string
		for _, key := range keys {
			values = append(values, model.EncodeValue(s.KeyType(column), key[column]))
		}
		file.Least, file.Greatest = append(file.Least, slices.Min(values)...), append(file.Greatest, slices.Max(values)...)
	}
	return file
}

// layOutFile makes one block, under one leaf whose filter passes every key. It completes the file's entry.
func layOutFile(s model.Schema, keys []model.Row, file *File) []byte {
	block, last := keyBlock(s, keys), keyBlock(s, keys[len(keys)-1:])
	leaf := parentOf(block, 0, len(keys), bytes.Repeat([]byte{0xff}, lineBytes), last)
	data := padded(block)
	root := parentOf(leaf, len(data), 1, nil, last)
	data = padded(append(data, leaf...))
	file.RootOffset, file.RootLength, file.RootCRC = uint32(len(data)), uint32(len(root)), crc(root)
	data = slices.Concat(data, root, footer(*file))
	file.Size, file.CRC = uint32(len(data)), crc(data)
	return data
}

func parentOf(child []byte, offset, count int, filter, keys []byte) []byte {
	node := le.AppendUint32(slices.Clone(filter), uint32(offset))
	node = le.AppendUint16(le.AppendUint32(le.AppendUint32(node, uint32(len(child))), crc(child)), uint16(count))
	node = le.AppendUint32(append(node, keys...), uint32(len(filter)/lineBytes))
	return append(node, 0, 0, 0, 0, 1, 0, 0, 0) // no dead rows, one child, no front
}

// keyBlock gives every column codes of 64 bits.
func keyBlock(s model.Schema, keys []model.Row) []byte {
	const integers, keyStrings = 0, 3
	header := le.AppendUint16(le.AppendUint16(nil, uint16(len(keys))), uint16(len(s.Key)))
	block := make([]byte, len(header)+24*len(s.Key))
	for column := range s.Key {
		var codes []byte
		base, step, encoding := uint64(1<<63), uint64(1), byte(integers)
		if keyType := s.KeyType(column); model.IsBytes(keyType) {
			base, step, encoding = 0, 0, keyStrings
			var heads []byte
			for _, key := range keys {
				text := model.Bytes(keyType, key[column])
				head := text + "\x00\x00\x00\x00"
				codes, heads = le.AppendUint64(codes, uint64(len(block))), append(heads, head[3], head[2], head[1], head[0])
				block = append(block, text...)
			}
			codes = le.AppendUint64(codes, uint64(len(block)))
			block = le.AppendUint16(append(block, heads...), 0) // no prefix
		} else {
			for _, key := range keys {
				codes = le.AppendUint64(codes, uint64(model.Integer(keyType, key[column]))-base)
			}
		}
		header = le.AppendUint32(le.AppendUint64(le.AppendUint64(header, base), step), uint32(len(block)))
		header = le.AppendUint16(append(header, 64, encoding), uint16(len(keys)))
		block = append(block, codes...)
	}
	copy(block, header)
	return append(block, make([]byte, 8)...)
}
