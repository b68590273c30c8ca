"""Has pandas write each of its types, and each kind of index, as Parquet and as Feather."""

import datetime as dt
import uuid
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from cases import DIRECTORY, record

MOMENT = pd.Timestamp("1969-12-31 01:02:03")
SPAN = dt.timedelta(seconds=-90)
ID = uuid.UUID("0f8fad5b-d9cb-469f-a165-70867728950e")
UNITS = ("s", "ms", "us", "ns")
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def column(value: object, dtype: object = object) -> pd.Series:
    return pd.Series([value, None, value], dtype=dtype)


def extremes(dtype: str) -> pd.Series:
    return pd.Series([np.iinfo(dtype).min, 1, np.iinfo(dtype).max], dtype=dtype)


READABLE = {
    **{dtype: extremes(dtype) for dtype in INTEGERS},
    **{f"nullable_{dtype}": extremes(dtype).convert_dtypes().shift() for dtype in INTEGERS},
    **{dtype: column(1.5, dtype) for dtype in ("float16", "float32", "float64")},
    **{f"nullable_{dtype.lower()}": column(1.5, dtype) for dtype in ("Float32", "Float64")},
    **{f"datetime_{unit}": column(MOMENT, f"datetime64[{unit}]") for unit in UNITS},
    "zoned": column(MOMENT, "datetime64[us]").dt.tz_localize("Asia/Tokyo"),
    "bool": pd.Series([True, False, True]),
    "boolean": column(True, "boolean"),
    "str": column("Zoë", "str"),
    "string": column("Zoë", "string"),
    "category": column("b", "category"),
    "number_category": column(7, "category"),
    "bytes": column(b"\x00\xff"),
    "decimal": column(Decimal("-12.50")),
    "date": column(dt.date(1, 1, 1)),
    "uuid": column(ID),
    "none": column(None),
    "empty_lists": column([]),
    "list": column([["a", None], [], None]),
    "dict": column({"a": "x", "b": None, "c": {"d": ["y"]}}),
    "arrow_backed": column("x", pd.ArrowDtype(pa.large_string())),
}

# Values, what their refusal names, and the type that then reads them, if any.
REFUSED = {
    **{
        f"timedelta_{unit}": (column(SPAN, f"timedelta64[{unit}]"), f"duration[{unit}]", "string")
        for unit in UNITS
    },
    "timedelta_category": (column(SPAN, "timedelta64[s]").astype("category"), "duration[s]", None),
    "time": (column(dt.time(1, 2, 3, 4)), "time[us]", "string"),
    "nanos": (column(pd.Timestamp(1), "datetime64[ns]"), "--drop-nanos", None),
    "period": (column("2024-01", "period[M]"), "pandas.period", None),
    "interval": (column(pd.Interval(0.0, 1.0), "interval"), "pandas.interval", None),
    "wide_decimal": (column(Decimal("9" * 39)), "38 digits", None),
}

INDEXES = {
    "range": pd.RangeIndex(101, 104, name="user_id"),
    "falling_range": pd.RangeIndex(5, -3, -3, name="user_id"),
    "numbered_range": pd.RangeIndex(3, name=7),
    "unnamed_range": pd.RangeIndex(5, 8),
    "labels": pd.Index(["x", "y", "z"], name="label"),
    "levels": pd.MultiIndex.from_arrays([range(3), ["x", "y", "z"]], names=["a", "b"]),
}

FORMATS = {
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "feather": (pd.DataFrame.to_feather, pd.read_feather),
}


def plain(value: object) -> object:
    """Returns a value in Python's own types. pandas has one meaning for NaN and null."""
    match value:
        case np.ndarray() | list():
            return [plain(element) for element in value]
        case dict():
            return {name: plain(part) for name, part in value.items()}
        case _ if pd.isna(value) is True:
            return None
        case np.generic():
            return value.item()
    return value


def round_trips(name: str, frame: pd.DataFrame) -> Iterator[tuple[Path, list[dict]]]:
    for extension, (save, load) in FORMATS.items():
        path = DIRECTORY / f"{name}.{extension}"
        save(frame, path)
        read = load(path)
        read = read.reset_index(drop=read.index.names == [None])
        yield path, plain(read.astype(object).to_dict("records"))


def write(name: str, values: pd.Series, refusal: str = "", flag: str | None = None) -> None:
    for path, rows in round_trips(name, pd.DataFrame({"id": range(3), "v": values})):
        readable = flag or not refusal
        record(path, rows if readable else None, refusal, ["--type", f"v={flag}"] if flag else [])


for name, values in READABLE.items():
    write(name, values)
for name, case in REFUSED.items():
    write(name, *case)
for name, index in INDEXES.items():
    for path, rows in round_trips(name, pd.DataFrame({"id": range(3)}, index=index)):
        record(path, rows)
