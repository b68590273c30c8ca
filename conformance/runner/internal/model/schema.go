// Package model says what a table must hold after each step of a history. It keeps rows in a sorted list, and knows nothing of files.
package model

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Row is a row or a key: values in the protocol's spelling, as encoding/json decodes them.
type Row = []any

// Column is a column, or a field of a nested type.
type Column struct {
	Name      string   `json:"name"`
	Type      string   `json:"type"`
	Nullable  bool     `json:"nullable"`
	Precision int      `json:"precision,omitempty"`
	Scale     int      `json:"scale,omitempty"`
	Fields    []Column `json:"fields,omitempty"`
}

// Schema is the columns and the key of a table or a write.
type Schema struct {
	Columns      []Column `json:"columns,omitempty"`
	Key          []string `json:"key,omitempty"`
	PartitionKey int      `json:"partitionKey,omitempty"`
}

// Index returns a column's position, or -1.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == name })
}

// KeyType returns the type of one of the key's columns.
func (s Schema) KeyType(i int) string { return s.Columns[s.Index(s.Key[i])].Type }

// KeyOf returns a row's key.
func (s Schema) KeyOf(row Row) Row {
	key := make(Row, len(s.Key))
	for i, name := range s.Key {
		key[i] = row[s.Index(name)]
	}
	return key
}

// Values returns how many of the rows are not null in a column: none, if the schema lacks it.
func (s Schema) Values(rows []Row, name string) (count int64) {
	at := s.Index(name)
	for _, row := range rows {
		if at >= 0 && row[at] != nil {
			count++
		}
	}
	return count
}

// Encode returns the encoding of a key or of its first columns. Encodings order as keys do (SPEC.md, section 2.3).
func (s Schema) Encode(key Row) string {
	var encoded []byte
	for i, value := range key {
		encoded = append(encoded, EncodeValue(s.KeyType(i), value)...)
	}
	return string(encoded)
}

// EncodeValue returns the encoding of one column of a key.
func EncodeValue(keyType string, value any) string {
	if IsBytes(keyType) {
		return strings.ReplaceAll(Bytes(keyType, value), "\x00", "\x00\xff") + "\x00\x01"
	}
	return string(binary.BigEndian.AppendUint64(nil, uint64(Integer(keyType, value))^1<<63))
}

// IsBytes reports whether a key type is stored as a string.
func IsBytes(keyType string) bool { return keyType == "string" || keyType == "binary" }

// Integer returns the stored form of a key's value. It panics on a misspelling, which is a fault in the kit.
func Integer(keyType string, value any) int64 {
	switch keyType {
	case "bool":
		return map[bool]int64{true: 1}[value.(bool)]
	case "int8", "int16", "int32", "date":
		return int64(value.(float64))
	case "uint64":
		return int64(must(strconv.ParseUint(value.(string), 10, 64)) ^ 1<<63)
	default:
		return must(strconv.ParseInt(value.(string), 10, 64))
	}
}

// Bytes is Integer for a string or a binary.
func Bytes(keyType string, value any) string {
	if object, ok := value.(map[string]any); ok {
		keyType = "binary"
		value = object["hex"]
	}
	if keyType == "binary" {
		return string(must(hex.DecodeString(value.(string))))
	}
	return value.(string)
}

// Text spells a string of any bytes.
func Text(bytes string) any {
	if utf8.ValidString(bytes) {
		return bytes
	}
	return map[string]any{"hex": hex.EncodeToString([]byte(bytes))}
}

// JSON returns a value as JSON.
func JSON(value any) string { return string(must(json.Marshal(value))) }

// Show is JSON for a message: it leaves out the middle of a long value.
func Show(value any) string {
	const half = 300
	text := JSON(value)
	if len(text) > 2*half {
		return strings.ToValidUTF8(text[:half]+" ... "+text[len(text)-half:], "")
	}
	return text
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
