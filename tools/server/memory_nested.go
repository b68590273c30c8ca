package server

import (
	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/schema"
)

// An item of a nested value may be stored in a byte, and take hundreds as a Go value and as JSON.
const (
	// itemBytes are an interface, what it points to, a slot in a slice that has doubled, and a number as text.
	itemBytes = 64
	// structBytes are those of a small Go map.
	structBytes = 336
	// smallNestedBytes of a row cannot grow past what a claim has for free, unless its fields have very long names.
	smallNestedBytes = 512
)

// expandNested makes Go values of a row's nested columns, in place, once the claim covers them and their encoding.
func expandNested(claim *tiers.Claim, row bind.ShallowRow, columns []schema.Column) error {
	stored := 0
	for i := range columns {
		if nested, ok := row[i].(bind.Nested); ok {
			stored += len(nested)
		}
	}
	if stored > smallNestedBytes {
		bytes := 0
		for i := range columns {
			if nested, ok := row[i].(bind.Nested); ok {
				bytes += expandedBytes(nested, &columns[i].Type)
			}
		}
		if err := tiers.CoverBuffer(claim, bytes); err != nil {
			return err
		}
	}
	for i := range columns {
		if nested, ok := row[i].(bind.Nested); ok {
			row[i] = cell.Value(&cell.Cell{Bytes: nested}, &columns[i].Type)
		}
	}
	return nil
}

// expandedBytes returns about how much a valid nested value takes as Go values and as JSON.
func expandedBytes(items []byte, t *schema.Type) (bytes int) {
	if t.Kind == schema.Struct {
		bytes = structBytes
	}
	var item cell.Cell
	for i := 0; len(items) > 0; i++ {
		field := &t.Fields[i%len(t.Fields)]
		items, _ = cell.Next(items, field, &item)
		bytes += itemBytes
		if t.Kind == schema.Struct {
			bytes += len(field.Name)
		}
		switch {
		case item.Null:
		case field.Type.Kind.Nested():
			bytes += expandedBytes(item.Bytes, &field.Type)
		case cell.IsBytes(&field.Type):
			bytes += 2*len(item.Bytes) + escapeBytes(item.Bytes)
		}
	}
	return bytes
}
