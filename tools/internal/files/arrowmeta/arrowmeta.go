// Package arrowmeta outlines a serialised Arrow schema, as IPC files hold and as some writers embed in Parquet.
//
// Arrow's own parser allocates whatever a length asks for, and Go cannot recover from running out of memory. It
// also fails on a type that it lacks, such as Polars' Int128, without naming the field. This one does neither.
package arrowmeta

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/schema"
)

// Field is what a schema says of a field beyond how its values are stored.
type Field struct {
	Name      string
	Extension string              // the name of its extension type, if any
	Duration  *arrow.DurationType // nil unless it is one
	Foreign   string              // the name of its type, if neither Arrow's library nor a column has it
	Parts     []Field             // a struct's fields, a list's element, or a map's key and value
}

// Offsets in the vtables of Arrow's File.fbs, Message.fbs and Schema.fbs.
const (
	footerSchema   = 6
	messageHeader  = 8
	schemaFields   = 6
	schemaMetadata = 8
	fieldName      = 4
	fieldTypeID    = 8
	fieldType      = 10
	fieldChildren  = 14
	fieldMetadata  = 16
	intBitWidth    = 4
	intIsSigned    = 6
	durationUnit   = 4
	pairKey        = 4
	pairValue      = 6
)

// Members of the union Type in Schema.fbs.
const (
	typeInt      = 2
	typeMap      = 17
	typeDuration = 18
	typeRunEnd   = 22
)

const maxDepth = 4 * schema.MaxDepth // Arrow spends extra levels on maps and run-end encoding

var errDamaged = errors.New("its Arrow schema is damaged")

// FromFooter outlines the schema in the footer of an IPC file.
func FromFooter(footer []byte) ([]Field, error) { return parse(footer, footerSchema) }

// FromMessage outlines the schema in an IPC message, given without the length before it.
func FromMessage(message []byte) ([]Field, error) { return parse(message, messageHeader) }

func parse(raw []byte, slot flatbuffers.VOffsetT) (fields []Field, err error) {
	defer func() {
		if recover() != nil { // FlatBuffers panics at an offset out of bounds, and so does the parser
			fields = nil
			err = errDamaged
		}
	}()
	root := flatbuffers.Table{Bytes: raw, Pos: flatbuffers.GetUOffsetT(raw)}
	p := parser{budget: len(raw)}
	found := child(root, slot)
	p.tables(found, schemaMetadata)
	return p.fields(found, schemaFields, 0), nil
}

type parser struct {
	// budget bounds the work. The vectors of a sound schema lie side by side within it.
	budget int
}

func (p *parser) fields(parent flatbuffers.Table, slot flatbuffers.VOffsetT, depth int) (fields []Field) {
	if depth > maxDepth {
		panic(errDamaged)
	}
	for _, table := range p.tables(parent, slot) {
		fields = append(fields, p.field(table, depth))
	}
	return fields
}

func (p *parser) field(table flatbuffers.Table, depth int) Field {
	f := Field{Name: text(table, fieldName), Parts: p.fields(table, fieldChildren, depth+1)}
	for _, pair := range p.tables(table, fieldMetadata) {
		if text(pair, pairKey) == arrowconv.ExtensionKey {
			f.Extension = text(pair, pairValue)
		}
	}
	switch table.GetByteSlot(fieldTypeID, 0) {
	case typeInt:
		integer := child(table, fieldType)
		bits := integer.GetInt32Slot(intBitWidth, 0)
		if bits > 64 && integer.GetBoolSlot(intIsSigned, false) {
			f.Foreign = fmt.Sprint("Int", bits)
		} else if bits > 64 {
			f.Foreign = fmt.Sprint("UInt", bits)
		}
	case typeDuration:
		units := []arrow.TimeUnit{arrow.Second, arrow.Millisecond, arrow.Microsecond, arrow.Nanosecond}
		duration := child(table, fieldType)
		f.Duration = &arrow.DurationType{Unit: units[duration.GetInt16Slot(durationUnit, 1)]}
	case typeMap: // a list of entries
		f.Parts = f.Parts[0].Parts
	case typeRunEnd: // the ends, then the values
		name := f.Name
		f = f.Parts[1]
		f.Name = name
	}
	return f
}

// tables returns the vector of tables in a slot, which may be absent.
func (p *parser) tables(parent flatbuffers.Table, slot flatbuffers.VOffsetT) []flatbuffers.Table {
	offset := flatbuffers.UOffsetT(parent.Offset(slot))
	if offset == 0 {
		return nil
	}
	count := parent.VectorLen(offset)
	p.budget -= count * flatbuffers.SizeUOffsetT
	if p.budget < 0 {
		panic(errDamaged)
	}
	tables := make([]flatbuffers.Table, count)
	for i := range tables {
		element := parent.Vector(offset) + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT)
		tables[i] = flatbuffers.Table{Bytes: parent.Bytes, Pos: parent.Indirect(element)}
	}
	return tables
}

// child returns the table in a slot, which must be there.
func child(parent flatbuffers.Table, slot flatbuffers.VOffsetT) flatbuffers.Table {
	offset := flatbuffers.UOffsetT(parent.Offset(slot))
	if offset == 0 {
		panic(errDamaged)
	}
	return flatbuffers.Table{Bytes: parent.Bytes, Pos: parent.Indirect(parent.Pos + offset)}
}

// text returns the string in a slot, or "". It shares the schema's bytes.
func text(parent flatbuffers.Table, slot flatbuffers.VOffsetT) string {
	offset := flatbuffers.UOffsetT(parent.Offset(slot))
	if offset == 0 {
		return ""
	}
	return parent.String(parent.Pos + offset)
}
