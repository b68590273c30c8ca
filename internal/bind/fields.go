// Package bind moves values between Go types and cells. Columns bind by name, once; after that, plain fields
// are read and set in place, and the rest through reflection.
package bind

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

var (
	timeType    = reflect.TypeFor[time.Time]()
	entriesType = reflect.TypeFor[[]schema.MapEntry]()
	mapRowType  = reflect.TypeFor[map[string]any]()
	listRowType = reflect.TypeFor[[]any]()
)

// field is a struct's field that stands for a column.
type field struct {
	name     string
	index    []int
	typ      reflect.Type
	tagged   schema.Type // what the tag makes of the field's time.Time or string
	optional bool
}

// isRecord reports whether a type's fields are columns.
func isRecord(t reflect.Type) bool { return t.Kind() == reflect.Struct && !t.ConvertibleTo(timeType) }

func isBytes(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem().Kind() == reflect.Uint8
}

func canBeNil(t reflect.Type) bool {
	kind := t.Kind()
	return kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map || kind == reflect.Interface
}

var fieldCache sync.Map // reflect.Type to []field

// fieldsOf lists a struct's exported fields, with those of embedded structs in their place.
func fieldsOf(t reflect.Type) ([]field, error) {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field), nil
	}
	fields, err := listFields(t)
	if err != nil {
		return nil, err
	}
	if len(fields) == 0 && t.NumField() > 0 {
		return nil, errs.Invalid("%s has no exported fields", t)
	}
	fieldCache.Store(t, fields)
	return fields, nil
}

func listFields(t reflect.Type) (fields []field, err error) {
	for member := range t.Fields() {
		found, err := fieldsOfMember(member)
		if err != nil {
			return nil, errs.Invalid("field %s of %s: %w", member.Name, t, err)
		}
		for _, f := range found {
			if slices.ContainsFunc(fields, func(other field) bool { return other.name == f.name }) {
				return nil, errs.Invalid("two fields of %s stand for the column %q", t, f.name)
			}
			f.index = slices.Concat(member.Index, f.index)
			fields = append(fields, f)
		}
	}
	return fields, nil
}

func fieldsOfMember(member reflect.StructField) ([]field, error) {
	tag, hasTag := member.Tag.Lookup("cistern")
	name, options, _ := strings.Cut(tag, ",")
	switch {
	case tag == "-":
		return nil, nil
	case member.Anonymous && !hasTag && isRecord(member.Type):
		return listFields(member.Type)
	case member.Anonymous && !hasTag && member.Type.Kind() == reflect.Pointer:
		return nil, errs.Invalid("embed the struct itself, not a pointer to it")
	case !member.IsExported() && hasTag:
		return nil, errs.Invalid("it has a tag but is not exported")
	case !member.IsExported():
		return nil, nil
	case name == "":
		name = member.Name
	}
	f := field{name: name, typ: member.Type}
	for options != "" {
		var option string
		option, options, _ = strings.Cut(options, ",")
		if err := f.apply(option, &options); err != nil {
			return nil, err
		}
	}
	return []field{f}, nil
}

func (f *field) apply(option string, rest *string) (err error) {
	switch {
	case option == "optional":
		f.optional = true
	case option == "date":
		f.tagged.Kind = schema.Date
	case option == "ntz":
		f.tagged.Kind = schema.TimestampNTZ
	case strings.HasPrefix(option, "decimal"):
		var scale string // the comma within the brackets has split it off
		scale, *rest, _ = strings.Cut(*rest, ",")
		f.tagged, err = schema.ParseType(option + "," + scale)
	default:
		err = fmt.Errorf("the tag option %q is not date, ntz, decimal(p,s) or optional", option)
	}
	return err
}

// Columns returns the columns that a struct type stands for.
func Columns(t reflect.Type) ([]schema.Column, error) {
	if !isRecord(t) {
		return nil, errs.Invalid("rows of type %s need their columns listed: only a struct has its own", t)
	}
	return columnsOf(t, 0)
}

func columnsOf(t reflect.Type, depth int) ([]schema.Column, error) {
	fields, err := fieldsOf(t)
	if err != nil {
		return nil, err
	}
	columns := make([]schema.Column, len(fields))
	for i, f := range fields {
		columns[i] = schema.Column{Name: f.name, Nullable: canBeNil(f.typ)}
		if columns[i].Type, err = typeOf(f.typ, f.tagged, depth); err != nil {
			return nil, fmt.Errorf("column %q: %w", f.name, err)
		}
	}
	return columns, nil
}

// storedKinds gives the narrowest column that holds every value of a Go kind.
var storedKinds = map[reflect.Kind]schema.Kind{
	reflect.Bool: schema.Bool, reflect.String: schema.String, reflect.Float32: schema.Float32, reflect.Float64: schema.Float64,
	reflect.Int8: schema.Int8, reflect.Int16: schema.Int16, reflect.Int32: schema.Int32, reflect.Int64: schema.Int64,
	reflect.Uint8: schema.Int16, reflect.Uint16: schema.Int32, reflect.Uint32: schema.Int64, reflect.Uint64: schema.Uint64,
	reflect.Int: schema.Int64, reflect.Uint: schema.Uint64,
}

// typeOf returns a Go type's column type. A tag reaches through pointers, lists and a map's values.
func typeOf(t reflect.Type, tagged schema.Type, depth int) (schema.Type, error) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	isTime := t.Kind() == reflect.Struct && !isRecord(t)
	switch {
	case depth > schema.MaxDepth:
		return schema.Type{}, errs.Invalid("%s nests deeper than the limit of %d", t, schema.MaxDepth)
	case (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && !isBytes(t):
		element, err := typeOf(t.Elem(), tagged, depth+1)
		return schema.ListOf(element, canBeNil(t.Elem())), err
	case t.Kind() == reflect.Map:
		key, err := typeOf(t.Key(), schema.Type{}, depth+1)
		if err != nil {
			return key, err
		}
		value, err := typeOf(t.Elem(), tagged, depth+1)
		return schema.MapOf(key, value, canBeNil(t.Elem())), err
	case tagged.Kind == schema.Decimal && t.Kind() == reflect.String, tagged.Kind != 0 && tagged.Kind != schema.Decimal && isTime:
		return tagged, nil
	case tagged.Kind != 0:
		return schema.Type{}, errs.Invalid("a %s cannot be tagged as a %s: date and ntz take a time.Time, and decimal a string", t, tagged)
	case isTime:
		return schema.Type{Kind: schema.Timestamp}, nil
	case isBytes(t):
		return schema.Type{Kind: schema.Binary}, nil
	case isRecord(t):
		fields, err := columnsOf(t, depth+1)
		return schema.StructOf(fields...), err
	case storedKinds[t.Kind()] != 0:
		return schema.Type{Kind: storedKinds[t.Kind()]}, nil
	default:
		return schema.Type{}, errs.Invalid("no column type holds a %s", t)
	}
}
