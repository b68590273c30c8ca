package main

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/cistern/cistern/schema"
)

const secondsPerDay = 24 * 60 * 60

type column struct {
	Name      string   `json:"name"`
	Type      string   `json:"type"`
	Nullable  bool     `json:"nullable"`
	Precision int      `json:"precision"`
	Scale     int      `json:"scale"`
	Fields    []column `json:"fields"`
}

func parseColumns(spelled []column) (columns []schema.Column) {
	for _, c := range spelled {
		kind := schema.Bool
		for kind <= schema.Map && kind.String() != c.Type {
			kind++
		}
		t := schema.Type{Kind: kind, Precision: c.Precision, Scale: c.Scale, Fields: parseColumns(c.Fields)}
		columns = append(columns, schema.Column{Name: c.Name, Type: t, Nullable: c.Nullable})
	}
	return columns
}

func spellColumns(columns []schema.Column) (spelled []column) {
	for _, c := range columns {
		spelled = append(spelled, column{c.Name, c.Type.Kind.String(), c.Nullable, c.Type.Precision, c.Type.Scale, spellColumns(c.Type.Fields)})
	}
	return spelled
}

// parseAll and spellAll convert a row, the first columns of a key, or a list, whose one field stands for every element.
func parseAll(columns []schema.Column, spelled []any) []any {
	values := make([]any, len(spelled))
	for i := range values {
		values[i] = parse(columns[i%len(columns)].Type, spelled[i])
	}
	return values
}

func spellAll(columns []schema.Column, values []any) []any {
	spelled := make([]any, len(values))
	for i := range spelled {
		spelled[i] = spell(columns[i%len(columns)].Type, values[i])
	}
	return spelled
}

// parse panics on a misspelling, which the runner never sends.
func parse(t schema.Type, spelled any) any {
	if spelled == nil {
		return nil
	}
	switch t.Kind {
	case schema.Int64:
		return must(strconv.ParseInt(spelled.(string), 10, 64))
	case schema.Uint64:
		return must(strconv.ParseUint(spelled.(string), 10, 64))
	case schema.Date:
		return time.Unix(int64(spelled.(float64))*secondsPerDay, 0).UTC()
	case schema.Timestamp, schema.TimestampNTZ:
		return time.UnixMicro(must(strconv.ParseInt(spelled.(string), 10, 64))).UTC()
	case schema.Float32:
		return math.Float32frombits(uint32(must(strconv.ParseUint(spelled.(string), 16, 32))))
	case schema.Float64:
		return math.Float64frombits(must(strconv.ParseUint(spelled.(string), 16, 64)))
	case schema.Binary:
		return must(hex.AppendDecode([]byte{}, []byte(spelled.(string))))
	case schema.String:
		if raw, ok := spelled.(map[string]any); ok {
			return string(must(hex.DecodeString(raw["hex"].(string))))
		}
	case schema.List:
		return parseAll(t.Fields, spelled.([]any))
	case schema.Struct:
		fields := map[string]any{}
		for i, value := range parseAll(t.Fields, spelled.([]any)) {
			fields[t.Fields[i].Name] = value
		}
		return fields
	case schema.Map:
		entries := []schema.MapEntry{}
		for _, entry := range spelled.([]any) {
			pair := parseAll(t.Fields, entry.([]any))
			entries = append(entries, schema.MapEntry{Key: pair[0], Value: pair[1]})
		}
		return entries
	}
	return spelled // the SDK takes a float64 for a narrow integer
}

func spell(t schema.Type, value any) any {
	switch value := value.(type) {
	case int64, uint64:
		return fmt.Sprint(value)
	case time.Time:
		if t.Kind == schema.Date {
			return value.Unix() / secondsPerDay
		}
		return strconv.FormatInt(value.UnixMicro(), 10)
	case float32:
		return fmt.Sprintf("%08x", math.Float32bits(value))
	case float64:
		return fmt.Sprintf("%016x", math.Float64bits(value))
	case []byte:
		return hex.EncodeToString(value)
	case string:
		if !utf8.ValidString(value) {
			return map[string]string{"hex": hex.EncodeToString([]byte(value))}
		}
	case []any:
		return spellAll(t.Fields, value)
	case map[string]any:
		var fields []any
		for _, field := range t.Fields {
			fields = append(fields, spell(field.Type, value[field.Name]))
		}
		return fields
	case []schema.MapEntry:
		entries := []any{}
		for _, entry := range value {
			entries = append(entries, spellAll(t.Fields, []any{entry.Key, entry.Value}))
		}
		return entries
	}
	return value
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
