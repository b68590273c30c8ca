package input

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/cistern/cistern/schema"
)

// Arrow allocates whatever a length in an IPC file asks for, and Go cannot recover from running out of
// memory. So the lengths that would be trusted are checked here first.

// Offsets in the vtables of Arrow's File.fbs, Message.fbs and Schema.fbs.
const (
	footerSchema   = 6
	messageHeader  = 8
	schemaFields   = 6
	schemaMetadata = 8
	fieldChildren  = 14
	fieldMetadata  = 16
)

const (
	maxSchemaBytes = 64 << 20
	maxSchemaDepth = 4 * schema.MaxDepth // Arrow spends extra levels on maps and run-end encoding
)

var errBadSchema = errors.New("its schema is damaged")

// checkFileSchema checks the schema in a file's footer, which ends with its length and "ARROW1".
func checkFileSchema(stored *io.SectionReader) error {
	lengthAt := stored.Size() - int64(len("ARROW1")) - 4
	length, err := readLength(stored, lengthAt)
	if err != nil {
		return err
	}
	return checkSchema(stored, lengthAt-length, length, footerSchema)
}

// checkStreamSchema checks a stream's first message. Its length follows a marker, except before Arrow 0.15.
func checkStreamSchema(stored *io.SectionReader, marked bool) error {
	var lengthAt int64
	if marked {
		lengthAt = int64(len(arrowStreamMagic))
	}
	length, err := readLength(stored, lengthAt)
	if err != nil {
		return err
	}
	return checkSchema(stored, lengthAt+4, length, messageHeader)
}

func readLength(stored io.ReaderAt, at int64) (int64, error) {
	var raw [4]byte
	_, err := stored.ReadAt(raw[:], at)
	return int64(binary.LittleEndian.Uint32(raw[:])), err
}

// checkSchema checks the schema that a FlatBuffer's root has in slot. It panics at an offset out of bounds.
func checkSchema(stored *io.SectionReader, at, length int64, slot flatbuffers.VOffsetT) error {
	if at < 0 || length > min(maxSchemaBytes, stored.Size()-at) {
		return errors.New("its schema is not where it should be")
	}
	raw := make([]byte, length)
	if _, err := stored.ReadAt(raw, at); err != nil {
		return err
	}
	root := flatbuffers.Table{Bytes: raw, Pos: flatbuffers.GetUOffsetT(raw)}
	offset := flatbuffers.UOffsetT(root.Offset(slot))
	if offset == 0 {
		return errBadSchema
	}
	budget := len(raw) // the vectors of a sound schema lie side by side within it
	found := flatbuffers.Table{Bytes: raw, Pos: root.Indirect(root.Pos + offset)}
	return checkFields(found, schemaFields, schemaMetadata, 0, &budget)
}

func checkFields(parent flatbuffers.Table, fields, metadata flatbuffers.VOffsetT, depth int, budget *int) error {
	length := func(slot flatbuffers.VOffsetT) int {
		if offset := parent.Offset(slot); offset != 0 {
			return parent.VectorLen(flatbuffers.UOffsetT(offset))
		}
		return 0
	}
	if *budget -= flatbuffers.SizeUOffsetT * (length(fields) + length(metadata)); *budget < 0 || depth > maxSchemaDepth {
		return errBadSchema
	}
	for i := range length(fields) {
		element := parent.Vector(flatbuffers.UOffsetT(parent.Offset(fields))) + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT)
		child := flatbuffers.Table{Bytes: parent.Bytes, Pos: parent.Indirect(element)}
		if err := checkFields(child, fieldChildren, fieldMetadata, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

// boundedAllocator panics, which can be recovered from, at a size that no sound batch asks for.
type boundedAllocator struct {
	memory.Allocator
	limit int64
}

func (a boundedAllocator) Allocate(size int) []byte {
	a.check(size)
	return a.Allocator.Allocate(size)
}

func (a boundedAllocator) Reallocate(size int, b []byte) []byte {
	a.check(size)
	return a.Allocator.Reallocate(size, b)
}

func (a boundedAllocator) check(size int) {
	if int64(size) > a.limit {
		panic(fmt.Sprintf("a batch claims a buffer of %d bytes", size))
	}
}
