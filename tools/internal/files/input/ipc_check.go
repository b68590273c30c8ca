package input

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/internal/files/arrowmeta"
)

// Arrow allocates whatever a length in an IPC file asks for, and Go cannot recover from running out of
// memory. So the lengths that would be trusted are checked here first.

const maxSchemaBytes = 64 << 20

// checkFileSchema checks the schema in a file's footer, which ends with its length and "ARROW1".
func checkFileSchema(stored *io.SectionReader) error {
	lengthAt := stored.Size() - int64(len("ARROW1")) - 4
	length, err := readLength(stored, lengthAt)
	if err != nil {
		return err
	}
	return checkSchema(stored, lengthAt-length, length, arrowmeta.FromFooter)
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
	return checkSchema(stored, lengthAt+4, length, arrowmeta.FromMessage)
}

func readLength(stored io.ReaderAt, at int64) (int64, error) {
	var raw [4]byte
	_, err := stored.ReadAt(raw[:], at)
	return int64(binary.LittleEndian.Uint32(raw[:])), err
}

func checkSchema(stored *io.SectionReader, at, length int64, parse func([]byte) ([]arrowmeta.Field, error)) error {
	if at < 0 || length > min(maxSchemaBytes, stored.Size()-at) {
		return errors.New("its schema is not where it should be")
	}
	raw := make([]byte, length)
	if _, err := stored.ReadAt(raw, at); err != nil {
		return err
	}
	fields, err := parse(raw)
	if err != nil {
		return err
	}
	for _, field := range fields {
		if name := foreignType(field); name != "" {
			// --columns cannot help, since the library parses the whole schema.
			return errs.Invalid("column %q: no column type holds %s; cast or drop it where the file is written", field.Name, name)
		}
	}
	return nil
}

// foreignType names the first type in a field that Arrow's library would take for damage, or returns "".
func foreignType(field arrowmeta.Field) string {
	name := field.Foreign
	for _, part := range field.Parts {
		name = cmp.Or(name, foreignType(part))
	}
	return name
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
