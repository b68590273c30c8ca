"""Columns as the protocol spells them, and as Arrow's fields."""

from typing import Any, TypeAlias

import pyarrow as pa

Json: TypeAlias = dict[str, Any]

TYPES: dict[str, pa.DataType] = {
    "bool": pa.bool_(),
    "int8": pa.int8(),
    "int16": pa.int16(),
    "int32": pa.int32(),
    "int64": pa.int64(),
    "uint64": pa.uint64(),
    "float32": pa.float32(),
    "float64": pa.float64(),
    "string": pa.string(),
    "binary": pa.binary(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "timestamp_ntz": pa.timestamp("us"),
}
NAMES = {arrow_type: name for name, arrow_type in TYPES.items()}

# Arrow holds text that is not UTF-8, and years that Python lacks, but will not convert them.
# So values go in and out as these types, which have the same bytes.
RAW_TYPES: dict[str, pa.DataType] = {
    **TYPES,
    "string": pa.binary(),
    "date": pa.int32(),
    "timestamp": pa.int64(),
    "timestamp_ntz": pa.int64(),
}


def parse(column: Json, types: dict[str, pa.DataType] = TYPES) -> "pa.Field[Any]":
    fields = [parse(field, types) for field in column.get("fields", [])]
    arrow_type: pa.DataType
    match column["type"]:
        case "decimal":
            arrow_type = pa.decimal128(column["precision"], column.get("scale", 0))
        case "list":
            arrow_type = pa.list_(fields[0])
        case "struct":
            arrow_type = pa.struct(fields)
        case "map":
            arrow_type = pa.map_(fields[0], fields[1])
        case name:
            arrow_type = types[name]
    return pa.field(column["name"], arrow_type, column.get("nullable", False))


def spell(field: "pa.Field[Any]") -> Json:
    column = {"name": field.name, "nullable": field.nullable}
    match field.type:
        case pa.Decimal128Type(precision=precision, scale=scale):
            return {**column, "type": "decimal", "precision": precision, "scale": scale}
        case pa.MapType(key_field=key, item_field=value):
            return {**column, "type": "map", "fields": [spell(key), spell(value)]}
        case pa.ListType(value_field=element):
            return {**column, "type": "list", "fields": [spell(element)]}
        case pa.StructType(fields=fields):
            return {**column, "type": "struct", "fields": [spell(each) for each in fields]}
        case _:
            return {**column, "type": NAMES[field.type]}
