// Package arrowconv converts between Arrow's schemas and arrays and Cistern's columns and rows.
package arrowconv

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// Columns returns the columns that hold the fields of an Arrow schema.
func Columns(s *arrow.Schema) ([]schema.Column, error) {
	columns, err := columnsOf(s.Fields())
	if err != nil {
		return nil, errs.Invalid("%w", err)
	}
	return columns, schema.Validate(columns)
}

func columnsOf(fields []arrow.Field) ([]schema.Column, error) {
	columns := make([]schema.Column, len(fields))
	for i, field := range fields {
		var err error
		if columns[i], err = Column(field); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// Column returns the narrowest column that holds every value of a field. Arrow's null type becomes string.
func Column(field arrow.Field) (schema.Column, error) {
	values := ValueType(field.Type)
	t, err := typeOf(values)
	if err != nil {
		return schema.Column{}, errs.Invalid("column %q: %w", field.Name, err)
	}
	return schema.Column{Name: field.Name, Type: t, Nullable: field.Nullable || values.ID() == arrow.NULL}, nil
}

// ValueType sees through dictionaries, run-end encoding and extensions to the type of the values.
func ValueType(dt arrow.DataType) arrow.DataType {
	switch dt := dt.(type) {
	case *arrow.DictionaryType:
		return ValueType(dt.ValueType)
	case *arrow.RunEndEncodedType:
		return ValueType(dt.Encoded())
	case arrow.ExtensionType:
		return ValueType(dt.StorageType())
	}
	return dt
}

var kindsByArrowID = map[arrow.Type]schema.Kind{
	arrow.NULL: schema.String, arrow.BOOL: schema.Bool,
	arrow.INT8: schema.Int8, arrow.INT16: schema.Int16, arrow.INT32: schema.Int32, arrow.INT64: schema.Int64,
	arrow.UINT8: schema.Int16, arrow.UINT16: schema.Int32, arrow.UINT32: schema.Int64, arrow.UINT64: schema.Uint64,
	arrow.FLOAT16: schema.Float32, arrow.FLOAT32: schema.Float32, arrow.FLOAT64: schema.Float64,
	arrow.STRING: schema.String, arrow.LARGE_STRING: schema.String, arrow.STRING_VIEW: schema.String,
	arrow.BINARY: schema.Binary, arrow.LARGE_BINARY: schema.Binary, arrow.BINARY_VIEW: schema.Binary,
	arrow.FIXED_SIZE_BINARY: schema.Binary, arrow.DATE32: schema.Date, arrow.DATE64: schema.Date,
}

func typeOf(dt arrow.DataType) (schema.Type, error) {
	switch dt := dt.(type) {
	case *arrow.TimestampType:
		if dt.TimeZone == "" {
			return schema.Type{Kind: schema.TimestampNTZ}, nil
		}
		return schema.Type{Kind: schema.Timestamp}, nil
	case arrow.DecimalType:
		precision, scale := int(max(dt.GetPrecision(), dt.GetScale())), int(dt.GetScale())
		if precision < 1 || precision > schema.MaxPrecision || scale < 0 {
			return schema.Type{}, fmt.Errorf("%s cannot be stored: a decimal has 1 to %d digits and no negative scale",
				dt, schema.MaxPrecision)
		}
		return schema.DecimalOf(precision, scale), nil
	case *arrow.StructType:
		fields, err := columnsOf(dt.Fields())
		return schema.StructOf(fields...), err
	case *arrow.MapType:
		entry, err := columnsOf([]arrow.Field{dt.KeyField(), dt.ItemField()})
		if err != nil {
			return schema.Type{}, err
		}
		return schema.MapOf(entry[0].Type, entry[1].Type, entry[1].Nullable), nil
	case arrow.ListLikeType:
		element, err := Column(dt.ElemField())
		return schema.ListOf(element.Type, element.Nullable), err
	}
	kind, ok := kindsByArrowID[dt.ID()]
	if !ok {
		return schema.Type{}, fmt.Errorf("no column type holds Arrow's %s", dt)
	}
	return schema.Type{Kind: kind}, nil
}
