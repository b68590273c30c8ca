"""A local Spark, and DataFrames that hold exactly the values that the driver protocol spells."""

import decimal
import os
import struct
import sys

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

Json = None | bool | int | float | str | list["Json"] | dict[str, "Json"]


def start(settings: dict[str, str] | None = None) -> SparkSession:
    """Starts a Spark that listens only on loopback."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    own = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "UTC",
        # One file for a shuffle, not one for each partition.
        "spark.shuffle.sort.bypassMergeThreshold": "0",
    }
    spark = SparkSession.builder.master("local[1]").config(map=own | (settings or {})).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def _utf8(value: Json) -> bytes:
    return value.encode() if isinstance(value, str) else bytes.fromhex(value["hex"])


def _same(column: Column) -> Column:
    return column


# Python's dates and strings cannot hold all of Spark's. So a value travels as a plainer type,
# and Spark converts it. For each type: that carrier, the Python value for a spelling, and the
# conversion.
_SCALARS = {
    "bool": (T.BooleanType(), bool, _same),
    "int8": (T.ByteType(), int, _same),
    "int16": (T.ShortType(), int, _same),
    "int32": (T.IntegerType(), int, _same),
    "int64": (T.LongType(), int, _same),
    "uint64": (T.DecimalType(20, 0), decimal.Decimal, _same),
    "date": (T.IntegerType(), int, F.date_from_unix_date),
    "timestamp": (T.LongType(), int, F.timestamp_micros),
    "timestamp_ntz": (T.LongType(), int, lambda c: F.timestamp_micros(c).cast("timestamp_ntz")),
    "string": (T.BinaryType(), _utf8, lambda c: c.cast("string")),
    "binary": (T.BinaryType(), bytes.fromhex, _same),
    "float32": (T.FloatType(), lambda v: struct.unpack(">f", bytes.fromhex(v))[0], _same),
    "float64": (T.DoubleType(), lambda v: struct.unpack(">d", bytes.fromhex(v))[0], _same),
}


def _record(fields: list[Json]) -> T.StructType:
    return T.StructType([T.StructField(f["name"], _carrier(f), f["nullable"]) for f in fields])


def _carrier(column: Json) -> T.DataType:
    match column["type"]:
        case "decimal":
            return T.DecimalType(column["precision"], column.get("scale", 0))
        case "list":
            return T.ArrayType(_carrier(column["fields"][0]), column["fields"][0]["nullable"])
        case "struct":
            return _record(column["fields"])
        case "map":  # as entries, to keep their order
            return T.ArrayType(_record(column["fields"]), False)
        case scalar:
            return _SCALARS[scalar][0]


def _parse_all(fields: list[Json], values: list[Json]) -> tuple[object, ...]:
    return tuple(_parse(field, value) for field, value in zip(fields, values, strict=True))


def _parse(column: Json, value: Json) -> object:
    if value is None:
        return None
    match column["type"]:
        case "decimal":
            return decimal.Decimal(value)
        case "list":
            return [_parse(column["fields"][0], element) for element in value]
        case "struct":
            return _parse_all(column["fields"], value)
        case "map":
            return [_parse_all(column["fields"], entry) for entry in value]
        case scalar:
            return _SCALARS[scalar][1](value)


def _convert(column: Json, carried: Column) -> Column:
    def fields_of(record: Column) -> Column:
        return F.struct(*[_named(f, record[f["name"]]) for f in column["fields"]])

    match column["type"]:
        case "decimal":
            return carried
        case "list":
            return F.transform(carried, lambda element: _convert(column["fields"][0], element))
        case "struct":
            return (
                F.when(carried.isNotNull(), fields_of(carried))
                if column["nullable"]
                else fields_of(carried)
            )
        case "map":
            return F.map_from_entries(F.transform(carried, fields_of))
        case scalar:
            return _SCALARS[scalar][2](carried)


def _is_unsigned(column: Json) -> bool:
    return (
        column["type"] == "uint64"
        or column["type"] in ("list", "map")
        and any(map(_is_unsigned, column["fields"]))
    )


def _named(column: Json, carried: Column) -> Column:
    # The adapter tells a uint64 from any other decimal(20,0) by this mark.
    return _convert(column, carried).alias(
        column["name"], metadata={"cistern.uint64": True} if _is_unsigned(column) else {}
    )


def frame(spark: SparkSession, columns: list[Json], rows: list[list[Json]]) -> DataFrame:
    """Returns a DataFrame of rows. Both they and the columns are as the protocol spells them."""
    carried = spark.createDataFrame([_parse_all(columns, row) for row in rows], _record(columns))
    return carried.select([_named(c, carried[i]) for i, c in enumerate(columns)])
