package parquetcols

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/cistern/cistern/internal/arrowconv"
)

var (
	physicalTypes = map[parquet.Type]arrow.DataType{
		parquet.Types.Boolean:   arrow.FixedWidthTypes.Boolean,
		parquet.Types.Int32:     arrow.PrimitiveTypes.Int32,
		parquet.Types.Int64:     arrow.PrimitiveTypes.Int64,
		parquet.Types.Int96:     arrow.FixedWidthTypes.Timestamp_ns,
		parquet.Types.Float:     arrow.PrimitiveTypes.Float32,
		parquet.Types.Double:    arrow.PrimitiveTypes.Float64,
		parquet.Types.ByteArray: arrow.BinaryTypes.Binary,
	}
	signedTypes = map[int8]arrow.DataType{
		8: arrow.PrimitiveTypes.Int8, 16: arrow.PrimitiveTypes.Int16, 32: arrow.PrimitiveTypes.Int32, 64: arrow.PrimitiveTypes.Int64,
	}
	unsignedTypes = map[int8]arrow.DataType{
		8: arrow.PrimitiveTypes.Uint8, 16: arrow.PrimitiveTypes.Uint16, 32: arrow.PrimitiveTypes.Uint32, 64: arrow.PrimitiveTypes.Uint64,
	}
	timeUnits = map[parquetschema.TimeUnitType]arrow.TimeUnit{
		parquetschema.TimeUnitMillis: arrow.Millisecond,
		parquetschema.TimeUnitMicros: arrow.Microsecond,
		parquetschema.TimeUnitNanos:  arrow.Nanosecond,
	}
)

// scalarType returns the Arrow type that means what a leaf column does. The library has already checked that the
// annotation suits the physical type.
func scalarType(leaf *parquetschema.PrimitiveNode) (dt arrow.DataType, extension string, err error) {
	dt = physicalTypes[leaf.PhysicalType()]
	if leaf.PhysicalType() == parquet.Types.FixedLenByteArray {
		dt = &arrow.FixedSizeBinaryType{ByteWidth: leaf.TypeLength()}
	}
	switch logical := leaf.LogicalType().(type) {
	case parquetschema.NoLogicalType:
	case parquetschema.BSONLogicalType, parquetschema.GeometryLogicalType, parquetschema.GeographyLogicalType:
		// Their bytes are the value, in the form in which every tool exchanges it.
	case parquetschema.UUIDLogicalType:
		extension = arrowconv.UUIDExtension
	case parquetschema.NullLogicalType:
		dt = arrow.Null
	case parquetschema.StringLogicalType, parquetschema.EnumLogicalType, parquetschema.JSONLogicalType:
		dt = arrow.BinaryTypes.String
	case parquetschema.Float16LogicalType:
		dt = arrow.FixedWidthTypes.Float16
	case parquetschema.DateLogicalType:
		dt = arrow.FixedWidthTypes.Date32
	case parquetschema.DecimalLogicalType:
		dt = &arrow.Decimal128Type{Precision: logical.Precision(), Scale: logical.Scale()}
	case parquetschema.IntLogicalType:
		dt = unsignedTypes[logical.BitWidth()]
		if logical.IsSigned() {
			dt = signedTypes[logical.BitWidth()]
		}
	case parquetschema.TimeLogicalType:
		dt = &arrow.Time64Type{Unit: timeUnits[logical.TimeUnit()]}
	case parquetschema.TimestampLogicalType:
		timestamp := &arrow.TimestampType{Unit: timeUnits[logical.TimeUnit()]}
		if logical.IsAdjustedToUTC() {
			timestamp.TimeZone = "UTC"
		}
		dt = timestamp
	case parquetschema.IntervalLogicalType:
		return nil, "", noColumnFor(leaf.Path(), "Parquet's INTERVAL")
	default:
		return nil, "", noColumnFor(leaf.Path(), "Parquet's "+logical.String())
	}
	if dt == nil {
		return nil, "", fmt.Errorf("column %q has an unknown type", leaf.Path())
	}
	return dt, extension, nil
}
