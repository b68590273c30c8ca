"""Lists of keys, in the forms that the engine takes."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pyarrow as pa

from cistern._errors import InvalidError


@runtime_checkable
class ArrowStream(Protocol):
    """What pandas, Polars, pyarrow, DuckDB and others export their data by."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...  # noqa: ANN401


Key: TypeAlias = object
"""A value or, for several columns, a tuple of values in the key's order."""

Keys: TypeAlias = Iterable[Key] | ArrowStream
"""A list, an array or a series of keys, or a frame that has the key's columns."""


def split(keys: Keys) -> tuple[object, pa.RecordBatch | None]:
    """Returns the keys as a list for the request, or else as a batch beside it."""
    if isinstance(keys, list):
        return keys, None
    if isinstance(keys, np.ndarray) and keys.ndim > 0:
        if keys.dtype.kind != "M":
            return keys.tolist(), None
        if keys.ndim == 1:
            return (), _batch_of(pa.array(keys))
    elif isinstance(keys, pa.Array):
        return (), _batch_of(keys)
    elif hasattr(keys, "__arrow_c_stream__"):
        return (), _batch_of(pa.chunked_array(keys).combine_chunks())  # type: ignore[arg-type]
    return listed("keys", keys), None


def listed(name: str, keys: Keys) -> list[Key]:
    is_one_value = isinstance(keys, str | bytes | bytearray) or getattr(keys, "ndim", None) == 0
    if is_one_value or isinstance(keys, Mapping) or not isinstance(keys, Iterable):
        raise InvalidError(f"{name} must be a list or an array, not {type(keys).__name__}")
    return list(keys)


def _batch_of(keys: "pa.Array[Any]") -> pa.RecordBatch:
    if isinstance(keys, pa.StructArray):
        return pa.record_batch(keys.flatten(), names=[field.name for field in keys.type])
    return pa.record_batch([keys], names=[""])
