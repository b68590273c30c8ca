"""Has Polars write each of its types as Parquet, and as both forms of Arrow IPC."""

import datetime as dt
from decimal import Decimal

import polars as pl
from cases import DIRECTORY, record

MOMENT = dt.datetime.fromisoformat("1969-12-31 01:02:03.004")
SPAN = dt.timedelta(seconds=-90, milliseconds=500)

READABLE = {
    "boolean": (True, pl.Boolean),
    "int8": (-128, pl.Int8),
    "int16": (-(2**15), pl.Int16),
    "int32": (-(2**31), pl.Int32),
    "int64": (-(2**63), pl.Int64),
    "uint8": (255, pl.UInt8),
    "uint16": (2**16 - 1, pl.UInt16),
    "uint32": (2**32 - 1, pl.UInt32),
    "uint64": (2**64 - 1, pl.UInt64),
    "float16": (1.5, pl.Float16),
    "float32": (float("-inf"), pl.Float32),
    "float64": (float("nan"), pl.Float64),
    "decimal4": (Decimal("-12.50"), pl.Decimal(4, 2)),
    "decimal18": (Decimal("-12.50"), pl.Decimal(18, 2)),
    "decimal24": (Decimal("-1234567890123456789012.50"), pl.Decimal(24, 2)),
    "decimal38": (Decimal("-12.50"), pl.Decimal(38, 2)),
    "string": ("longer than a view holds: Zoë", pl.String),
    "binary": (b"\x00\xff", pl.Binary),
    "categorical": ("b", pl.Categorical),
    "enum": ("b", pl.Enum(["a", "b"])),
    "date": (dt.date(1, 1, 1), pl.Date),
    "datetime_ms": (MOMENT, pl.Datetime("ms")),
    "datetime_us": (MOMENT, pl.Datetime("us")),
    "datetime_ns": (MOMENT, pl.Datetime("ns")),
    "zoned": (MOMENT.replace(tzinfo=dt.timezone.utc), pl.Datetime("us", "Asia/Tokyo")),
    "null": (None, pl.Null),
    "null_list": ([None], pl.List(pl.Null)),
    "list": ([[1, None], [], None], pl.List(pl.List(pl.Int64))),
    "categories": (["a", None], pl.List(pl.Categorical)),
    "array": ([[1, None], [3, 4]], pl.Array(pl.Int8, (2, 2))),
    "struct": ({"a": [1], "b": None}, pl.Struct({"a": pl.List(pl.Int64), "b": pl.Null})),
    "map": ({"a": 1, "b": None}, pl.Map(pl.String, pl.Int64)),
    "extension": (7, pl.Extension("example.count", pl.Int64)),
}

# A value and its type, what its refusal names, and the type that then reads it, if any.
REFUSED = {
    "time": (dt.time(1, 2, 3, 4), pl.Time, "time[ns]", "string"),
    "duration_ms": (SPAN, pl.Duration("ms"), "duration[ms]", "string"),
    "duration_us": (SPAN, pl.Duration("us"), "duration[us]", "string"),
    "duration_ns": (SPAN, pl.Duration("ns"), "duration[ns]", "string"),
    "durations": ([SPAN, None], pl.List(pl.Duration("ms")), "duration[ms]", "list<string>"),
    "nanos": (1, pl.Datetime("ns"), "--drop-nanos", None),
    "int128": (1, pl.Int128, "Int128", None),
    "uint128": (1, pl.UInt128, "UInt128", None),
    "int128s": ({"a": [1]}, pl.Struct({"a": pl.List(pl.Int128)}), "Int128", None),
}

FORMATS = {
    "parquet": (pl.DataFrame.write_parquet, pl.read_parquet),
    "arrow": (pl.DataFrame.write_ipc, pl.read_ipc),
    "arrows": (pl.DataFrame.write_ipc_stream, pl.read_ipc_stream),
}


def write(
    name: str, value: object, dtype: pl.DataType, refusal: str = "", flag: str | None = None
) -> None:
    frame = pl.DataFrame({"id": range(3), "v": pl.Series([value, None, value], dtype=dtype)})
    for extension, (save, load) in FORMATS.items():
        path = DIRECTORY / f"{name}.{extension}"
        save(frame, path)
        rows = load(path).to_dicts() if flag or not refusal else None
        record(path, rows, refusal, ["--type", f"v={flag}"] if flag else [])


for name, case in (READABLE | REFUSED).items():
    write(name, *case)
