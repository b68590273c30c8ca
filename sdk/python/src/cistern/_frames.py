"""What other libraries' frames would lose on their way to Arrow."""

import datetime as dt
import re
import sys
from collections.abc import Iterable
from typing import Any, Protocol

import pyarrow as pa

from cistern._errors import InvalidError

# How pandas names a level of an index that has no name.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


class ArrowStream(Protocol):
    """What pandas, Polars, pyarrow, DuckDB and others export their data by."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...  # noqa: ANN401


def is_pandas(value: object, kind: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, kind))


def is_polars(value: object) -> bool:
    return any(kind.__module__.startswith("polars.") for kind in type(value).__mro__)


def from_pandas(frame: Any) -> pa.Table:  # noqa: ANN401 - pandas is no dependency
    """Makes a real column of the index, which pandas' own export may only describe."""
    try:
        table = pa.Table.from_pandas(frame, preserve_index=True)
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise InvalidError(f"the data is not a table that Arrow can hold: {error}") from error
    for at, field in enumerate(table.schema):
        if pa.types.is_temporal(field.type):
            level = at - len(frame.columns)
            values = frame.iloc[:, at] if level < 0 else frame.index.get_level_values(level)
            if values.dtype == object:
                _check_times_alike(field.name, values.dropna())
    return table


def _check_times_alike(name: str, times: Iterable[dt.date]) -> None:
    """Arrow takes the type of the first object, and cuts the others to fit."""
    kinds = {
        (isinstance(time, dt.datetime), getattr(time, "tzinfo", None) is None)
        if not getattr(time, "nanosecond", 0)
        else None
        for time in times
    }
    if None in kinds:
        raise InvalidError(f"column {name!r} is finer than the microseconds that a timestamp holds")
    if len(kinds) > 1:
        raise InvalidError(f"column {name!r} mixes dates, and times with and without a zone")


def numbers_rows(field: "pa.Field[pa.DataType]") -> bool:
    """Reports whether a column is a pandas index that only numbers the rows."""
    return _UNNAMED_INDEX.fullmatch(field.name) is not None and pa.types.is_integer(field.type)


def check_not_objects(source: object, fields: "Iterable[pa.Field[pa.DataType]]") -> None:
    """Polars exports Python objects as their addresses, in a type that it has no other use for."""
    for field in fields if is_polars(source) else ():
        if field.type == pa.binary(8):
            raise InvalidError(
                f"column {field.name!r} has Polars' type Object: convert its values, as by str"
            )
