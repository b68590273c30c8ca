"""Lists of keys, in the forms that the engine takes."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeAlias, TypeGuard

import numpy as np
import pyarrow as pa

from cistern import _frames, _values
from cistern._errors import InvalidError
from cistern._frames import ArrowStream

Key: TypeAlias = object
"""A value or, for several columns, a tuple of values in the key's order."""

Keys: TypeAlias = Iterable[Key] | ArrowStream
"""A list, an array or a series of keys, or a frame that has the key's columns."""


def split(keys: Keys) -> tuple[object, pa.RecordBatch | None]:
    """Returns the keys as a list for the request, or else as a batch beside it."""
    if isinstance(keys, list):
        return keys, None
    array = _as_arrow(keys)
    if array is None:
        return listed("keys", keys), None
    if isinstance(array, pa.StructArray):
        return (), pa.record_batch(array.flatten(), names=[field.name for field in array.type])
    return (), pa.record_batch([array], names=[""])


def _as_arrow(keys: Any) -> "pa.Array[Any] | None":  # noqa: ANN401 - any library's
    """Takes what is Arrow already, and whatever names its columns, which are matched by name."""
    if isinstance(keys, pa.Array):
        return keys
    if isinstance(keys, np.ndarray):
        if names := keys.dtype.names:
            return pa.StructArray.from_arrays([_of_numpy(keys[name]) for name in names], names)
        return _of_numpy(keys) if keys.dtype.kind == "M" and keys.ndim == 1 else None
    if _frames.is_pandas(keys, "MultiIndex") and None not in keys.names:
        keys = keys.to_frame(index=False)
    if _frames.is_pandas(keys, "DataFrame"):
        keys = _frames.from_pandas(keys)
    if _frames.is_pandas(keys, "Series") and keys.dtype == object:
        return None  # Arrow would guess one type for them all
    if not hasattr(keys, "__arrow_c_stream__"):
        return None
    array: pa.Array[Any] = pa.chunked_array(keys).combine_chunks()
    fields = array.type if isinstance(array, pa.StructArray) else [pa.field("keys", array.type)]
    _frames.check_not_objects(keys, fields)
    return array


def _of_numpy(keys: "np.ndarray[Any, Any]") -> "pa.Array[Any]":
    _check_dtype("keys", keys)
    return _values.times_of(keys) if keys.dtype.kind == "M" else pa.array(keys)


def _check_dtype(name: str, values: "np.ndarray[Any, Any]") -> None:
    if values.dtype.kind == "S":
        raise InvalidError(f"{name} are NumPy's {values.dtype}, which drops NULs: give a list")
    if values.dtype.kind == "m" or values.dtype.names:
        raise InvalidError(f"{name} cannot be NumPy's {values.dtype}")


def listed(name: str, values: object) -> list[Key]:
    is_frame = hasattr(values, "columns") or isinstance(values, Mapping)  # it would give its names
    if is_frame or _is_one_value(values) or not isinstance(values, Iterable):
        raise InvalidError(f"{name} must be a list or an array, not {type(values).__name__}")
    if isinstance(values, np.ndarray) and values.dtype.kind != "M":
        _check_dtype(name, values)
        numbers: list[Key] = values.tolist()
        return numbers
    return list(values)


def is_collection(value: object) -> TypeGuard[Collection[object]]:
    return isinstance(value, Collection) and not _is_one_value(value)


def _is_one_value(value: object) -> bool:
    return isinstance(value, str | bytes | bytearray) or getattr(value, "ndim", None) == 0
