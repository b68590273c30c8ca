package format

import (
	"errors"
	"maps"
	"slices"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format/fb"
	"github.com/cistern/cistern/schema"
)

// Header is what a manifest and a range index both record.
type Header struct {
	// ReaderFeatures and WriterFeatures are what a program must support to read the object, or to commit on top of it.
	// Decoding leaves only those that this release does not support.
	ReaderFeatures, WriterFeatures []string

	TableID   string
	WriteID   string
	Operation schema.Operation
	Time      time.Time
	Metadata  map[string]string
	Schema    *Schema
	// Increment is set only in a rebuild that was asked to be incremental. Headers share it, so it must never be changed.
	Increment *schema.Increment
}

// CheckWritable refuses an object that this release may read but not build upon.
func (h *Header) CheckWritable() error {
	if len(h.WriterFeatures) > 0 {
		return errs.Unsupported("a writer must know the features %q", h.WriterFeatures)
	}
	return nil
}

// Commit describes the header's write, as one that is not yet published. It shares nothing with h.
func (h *Header) Commit(rows, bytes int64) schema.Commit {
	commit := schema.Commit{
		WriteID: h.WriteID, Operation: h.Operation, Time: h.Time, Rows: rows, Bytes: bytes, Metadata: maps.Clone(h.Metadata),
		Edition: h.Edition(),
	}
	if h.Increment != nil {
		commit.Increment = new(*h.Increment)
	}
	return commit
}

type headerOffsets struct{ requirements, tableID, write, schema flatbuffers.UOffsetT }

func (h *Header) encode(b *flatbuffers.Builder) headerOffsets {
	return headerOffsets{h.encodeRequirements(b), b.CreateString(h.TableID), h.encodeWrite(b), encodeSchema(b, h.Schema)}
}

func (h *Header) encodeRequirements(b *flatbuffers.Builder) flatbuffers.UOffsetT {
	readers := vectorOf(b, h.ReaderFeatures, (*flatbuffers.Builder).CreateString)
	writers := vectorOf(b, h.WriterFeatures, (*flatbuffers.Builder).CreateString)
	fb.RequirementsStart(b)
	fb.RequirementsAddFormatVersion(b, Version)
	fb.RequirementsAddReaderFeatures(b, readers)
	fb.RequirementsAddWriterFeatures(b, writers)
	return fb.RequirementsEnd(b)
}

func encodeProperties(b *flatbuffers.Builder, properties map[string]string) flatbuffers.UOffsetT {
	return vectorOf(b, slices.Sorted(maps.Keys(properties)), func(b *flatbuffers.Builder, name string) flatbuffers.UOffsetT {
		key, value := b.CreateString(name), b.CreateString(properties[name])
		fb.PropertyStart(b)
		fb.PropertyAddKey(b, key)
		fb.PropertyAddValue(b, value)
		return fb.PropertyEnd(b)
	})
}

func (h *Header) encodeWrite(b *flatbuffers.Builder) flatbuffers.UOffsetT {
	metadata := encodeProperties(b, h.Metadata)
	id := b.CreateString(h.WriteID)
	increment := encodeIncrement(b, h.Increment)
	fb.WriteStart(b)
	fb.WriteAddTime(b, h.Time.UnixMicro())
	fb.WriteAddId(b, id)
	fb.WriteAddMetadata(b, metadata)
	fb.WriteAddIncrement(b, increment)
	fb.WriteAddOperation(b, fb.Operation(h.Operation))
	return fb.WriteEnd(b)
}

func encodeSchema(b *flatbuffers.Builder, s *Schema) flatbuffers.UOffsetT {
	columns := vectorOf(b, s.Columns, encodeColumn)
	fb.SchemaStartKeyVector(b, len(s.Key))
	for slot := range slices.Backward(s.Key) {
		b.PrependUint16(uint16(slices.Index(s.Slots, slot)))
	}
	key := b.EndVector(len(s.Key))
	fb.SchemaStart(b)
	fb.SchemaAddColumns(b, columns)
	fb.SchemaAddKey(b, key)
	fb.SchemaAddPartitionKey(b, uint16(len(s.PartitionKey)))
	return fb.SchemaEnd(b)
}

func encodeColumn(b *flatbuffers.Builder, column schema.Column) flatbuffers.UOffsetT {
	var fields flatbuffers.UOffsetT
	if column.Type.Kind.Nested() {
		fields = vectorOf(b, column.Type.Fields, encodeColumn)
	}
	name := b.CreateString(column.Name)
	fb.ColumnStart(b)
	fb.ColumnAddName(b, name)
	fb.ColumnAddFields(b, fields)
	fb.ColumnAddKind(b, fb.Kind(column.Type.Kind))
	fb.ColumnAddNullable(b, column.Nullable)
	fb.ColumnAddPrecision(b, byte(column.Type.Precision))
	fb.ColumnAddScale(b, byte(column.Type.Scale))
	return fb.ColumnEnd(b)
}

// headerSource is a generated manifest or range index.
type headerSource interface {
	Requirements(*fb.Requirements) *fb.Requirements
	TableId() []byte
	Write(*fb.Write) *fb.Write
	Schema(*fb.Schema) *fb.Schema
}

// header refuses any reader feature but the known ones.
func (d *decoder) header(source headerSource, known ...string) (h Header, err error) {
	// These come first: a newer object may break any later rule.
	required := source.Requirements(nil)
	h.ReaderFeatures = d.texts(required.ReaderFeaturesLength(), required.ReaderFeatures)
	h.WriterFeatures = d.texts(required.WriterFeaturesLength(), required.WriterFeatures)
	unknown := slices.DeleteFunc(slices.Clone(h.ReaderFeatures), func(name string) bool { return slices.Contains(known, name) })
	switch version := required.FormatVersion(); {
	case version == 0:
		return h, errs.Corrupt("no format version")
	case version > Version:
		return h, errs.Unsupported("it has format version %d, and this release reads %d", version, Version)
	case len(unknown) > 0:
		return h, errs.Unsupported("a reader must know the features %q", unknown)
	}

	write := source.Write(nil)
	h.TableID = d.text(source.TableId())
	h.WriteID = d.text(write.Id())
	h.Operation = schema.Operation(write.Operation())
	h.Time = time.UnixMicro(write.Time()).UTC()
	h.Metadata = d.properties(write.MetadataLength(), write.Metadata)
	h.Increment = d.increment(write.Increment(nil))
	if WriteBase(h.WriteID) < 0 || h.TableID != "" && !tableIDGrammar.MatchString(h.TableID) {
		return h, errs.Corrupt("malformed write id %q or table id %q", h.WriteID, h.TableID)
	}
	if h.Schema, err = d.schema(source.Schema(nil)); err != nil {
		return h, errs.Corrupt("schema: %s", err.Error()) // not ErrInvalid: the caller did nothing wrong
	}
	return h, nil
}

func (d *decoder) properties(length int, get func(*fb.Property, int) bool) map[string]string {
	if d.count(length) == 0 {
		return nil
	}
	properties := map[string]string{}
	var property fb.Property
	for i := range length {
		get(&property, i)
		properties[d.text(property.Key())] = d.text(property.Value())
	}
	return properties
}

func (d *decoder) texts(length int, get func(int) []byte) (texts []string) {
	for i := range d.count(length) {
		texts = append(texts, d.text(get(i)))
	}
	return texts
}

func (d *decoder) schema(source *fb.Schema) (*Schema, error) {
	columns := d.columns(source.ColumnsLength(), source.Columns, 0)
	if source.KeyLength() > len(columns) {
		return nil, errors.New("the key has more columns than the table")
	}
	key := make([]int, source.KeyLength())
	for i := range key {
		key[i] = int(source.Key(i))
	}
	return NewSchema(columns, key, int(source.PartitionKey()))
}

func (d *decoder) columns(length int, get func(*fb.Column, int) bool, depth int) []schema.Column {
	if depth > schema.MaxDepth {
		return nil // NewSchema refuses a nested type at this depth, and names the limit
	}
	return tables(d, length, get, func(c *fb.Column) schema.Column {
		return schema.Column{Name: d.text(c.Name()), Nullable: c.Nullable(), Type: schema.Type{
			Kind:      schema.Kind(c.Kind()),
			Precision: int(c.Precision()),
			Scale:     int(c.Scale()),
			Fields:    d.columns(c.FieldsLength(), c.Fields, depth+1),
		}}
	})
}
