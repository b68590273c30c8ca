"""Values as the protocol spells them, and as Python and Arrow hold them."""

import datetime as dt
import itertools
import struct
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, TypeAlias

import pyarrow as pa

import columns
from columns import Json

Array: TypeAlias = "pa.Array[Any]"
Value: TypeAlias = Any
"""Its column decides its type."""

FLOAT_FORMATS = {"float32": ">f", "float64": ">d"}
# Where each type of time counts from, and in what.
CLOCKS: dict[str, tuple[dt.date, dt.timedelta]] = {
    "date": (dt.date(1970, 1, 1), dt.timedelta(days=1)),
    "timestamp": (dt.datetime(1970, 1, 1, tzinfo=dt.UTC), dt.timedelta(microseconds=1)),
    "timestamp_ntz": (dt.datetime(1970, 1, 1), dt.timedelta(microseconds=1)),  # noqa: DTZ001
}


def parse_key(key: list[Json], spelled: list[Value]) -> tuple[object, ...]:
    """Converts a key, or its first columns, to what a program would give."""
    return tuple(map(_parse_key_part, key, spelled))


def _parse_key_part(column: Json, spelled: Value) -> object:
    kind = column["type"]
    raw = _parse_raw(kind, spelled)
    if kind == "string":
        return raw.decode(errors="surrogateescape")
    if kind not in CLOCKS:
        return raw
    epoch, unit = CLOCKS[kind]
    try:
        return epoch + raw * unit
    except OverflowError:
        return _parse_array(column, [spelled])[0]


def _parse_raw(kind: str, spelled: Value) -> Value:
    if spelled is None:
        return None
    match kind:
        case "int64" | "uint64" | "timestamp" | "timestamp_ntz":
            return int(spelled)
        case "float32" | "float64":
            return struct.unpack(FLOAT_FORMATS[kind], bytes.fromhex(spelled))[0]
        case "decimal":
            return Decimal(spelled)
        case "binary":
            return bytes.fromhex(spelled)
        case "string":
            return spelled.encode() if isinstance(spelled, str) else bytes.fromhex(spelled["hex"])
        case _:
            return spelled


def parse_rows(described: list[Json], rows: list[Value]) -> pa.RecordBatch:
    schema = pa.schema(columns.parse(column) for column in described)
    return pa.RecordBatch.from_arrays(_parse_arrays(described, rows), schema=schema)


def _parse_arrays(described: list[Json], rows: list[Value]) -> list[Array]:
    return [
        _parse_array(column, [None if row is None else row[at] for row in rows])
        for at, column in enumerate(described)
    ]


def _parse_array(column: Json, spelled: list[Value]) -> Array:
    """Builds nested arrays from their parts, so that a forbidden null is Cistern's to refuse."""
    kind = column["type"]
    arrow_type = columns.parse(column).type
    if "fields" not in column:
        raw_type = columns.parse(column, columns.RAW_TYPES).type
        raw: Array = pa.array([_parse_raw(kind, value) for value in spelled], raw_type)
        return raw.view(columns.TYPES.get(kind, raw.type))
    nulls = pa.array([value is None for value in spelled], pa.bool_())
    if kind == "struct":
        arrays = _parse_arrays(column["fields"], spelled)
        return pa.StructArray.from_arrays(arrays, fields=list(arrow_type), mask=nulls)
    items = [item for value in spelled for item in value or []]
    ends = itertools.accumulate(len(value or []) for value in spelled)
    offsets = pa.array([0, *ends], pa.int32())
    if kind == "list":
        elements = _parse_array(column["fields"][0], items)
        return pa.ListArray.from_arrays(offsets, elements, type=arrow_type, mask=nulls)
    keys, mapped = _parse_arrays(column["fields"], items)
    return pa.MapArray.from_arrays(offsets, keys, mapped, type=arrow_type, mask=nulls)


def spell_rows(described: list[Json], arrays: Sequence[Array]) -> list[list[Value]]:
    spelled = []
    for column, array in zip(described, arrays, strict=True):
        raw = array.view(columns.parse(column, columns.RAW_TYPES).type)
        spelled.append([spell(column, value) for value in raw.to_pylist()])
    return [list(row) for row in zip(*spelled, strict=True)]


def spell(column: Json, value: Value) -> Value:
    """Takes a value of a get's row, or the raw value of an array."""
    if value is None:
        return None
    kind = column["type"]
    if isinstance(value, dt.date):
        epoch, unit = CLOCKS[kind]
        value = (value - epoch) // unit
    match kind:
        case "int64" | "uint64" | "timestamp" | "timestamp_ntz":
            return str(value)
        case "float32" | "float64":
            return struct.pack(FLOAT_FORMATS[kind], value).hex()
        case "decimal":
            return f"{value:f}"
        case "binary":
            return value.hex()
        case "string":
            return _spell_string(value)
        case "list":
            return [spell(column["fields"][0], element) for element in value]
        case "struct":
            return [spell(field, value[field["name"]]) for field in column["fields"]]
        case "map":
            return [list(map(spell, column["fields"], pair)) for pair in value]
        case _:
            return value


def _spell_string(value: str | bytes) -> str | Json:
    raw = value.encode(errors="surrogateescape") if isinstance(value, str) else value
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return {"hex": raw.hex()}
