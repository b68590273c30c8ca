"""Python's values as MessagePack: the parts of keys and queries going in, and rows coming out."""

import datetime as dt
import enum
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

import msgpack
import numpy as np
import pyarrow as pa

from cistern._errors import InvalidError


class _Code(enum.IntEnum):
    """The extension types, as engine/internal/bridge/value.go numbers them."""

    DATE = 16
    AWARE_TIME = 17
    NAIVE_TIME = 18
    DECIMAL = 19
    UUID = 20
    MAP = 21


_EPOCH_DATE = dt.date(1970, 1, 1)
_EPOCH_AWARE = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_EPOCH_NAIVE = _EPOCH_AWARE.replace(tzinfo=None)
_MICROSECOND = dt.timedelta(microseconds=1)
# A string that is not UTF-8 comes out, and goes back in, as a file's name does.
_NOT_UTF8 = "surrogateescape"


class _Packer(msgpack.Packer):
    def pack(self, obj: object) -> bytes:
        try:
            return super().pack(obj)
        except UnicodeEncodeError as error:
            raise InvalidError(f"a str cannot be stored: {error}") from None


def new_packer() -> msgpack.Packer:
    return _Packer(default=_packable, unicode_errors=_NOT_UTF8)


def _packable(value: object) -> object:
    """Converts what MessagePack has no type for."""
    match value:
        case np.integer() | np.floating() | np.bool_() if not isinstance(value, np.timedelta64):
            return value.item()
        case dt.datetime():
            return _of_datetime(value)
        case dt.date():
            return _digits(_Code.DATE, (value - _EPOCH_DATE).days)
        case UUID():
            return msgpack.ExtType(_Code.UUID, value.bytes)
        case Decimal():
            return msgpack.ExtType(_Code.DECIMAL, str(value).encode())
        case int():
            raise InvalidError(f"{value} is past 64 bits: for a decimal column, give a Decimal")
        case np.datetime64():
            return _of_arrow(times_of(np.array([value]))[0])
        case pa.Scalar():
            return _of_arrow(value)
        case np.ndarray() | Sequence():  # and no other iterable: a mapping would give its names
            return list(value)
    raise InvalidError(f"a value of the type {type(value).__name__} is not allowed there")


def times_of(times: "np.ndarray[Any, Any]") -> "pa.Array[Any]":
    """Converts NumPy's, which have more units than Arrow's."""
    if times.dtype != "datetime64[D]":
        times = times.astype(np.promote_types(times.dtype, "datetime64[s]"))
    converted: pa.Array[Any] = pa.array(times)
    return converted


def _digits(code: _Code, count: int) -> msgpack.ExtType:
    return msgpack.ExtType(code, b"%d" % count)


def _of_datetime(value: dt.datetime) -> msgpack.ExtType | None:
    if math.isnan(value.year):  # pandas' NaT
        return None
    if getattr(value, "nanosecond", 0):
        raise _too_fine(value)
    if value.utcoffset() is None:
        return _digits(_Code.NAIVE_TIME, (value - _EPOCH_NAIVE) // _MICROSECOND)
    return _digits(_Code.AWARE_TIME, (value - _EPOCH_AWARE) // _MICROSECOND)


def _too_fine(time: object) -> InvalidError:
    return InvalidError(f"{time} is finer than the microseconds that a timestamp holds")


_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def _of_arrow(scalar: "pa.Scalar[Any]") -> object:
    """Takes times as counts, since Arrow's reach further than Python's."""
    if not scalar.is_valid:
        return None
    if isinstance(scalar, pa.Date32Scalar):
        return _digits(_Code.DATE, scalar.cast(pa.int32()).as_py())
    if isinstance(scalar, pa.TimestampScalar):
        count = scalar.cast(pa.int64()).as_py()
        micros, finer = divmod(count * _NANOSECONDS[scalar.type.unit], 1000)
        if finer:
            raise _too_fine(scalar)
        return _digits(_Code.AWARE_TIME if scalar.type.tz else _Code.NAIVE_TIME, micros)
    value = scalar.as_py()
    return value if isinstance(value, int | float | str | bytes) else _packable(value)


def unpack(data: bytes) -> Any:  # noqa: ANN401 - the table's columns decide
    return msgpack.unpackb(data, ext_hook=_of_extension, unicode_errors=_NOT_UTF8)


def _of_extension(code: int, data: bytes) -> object:
    if code == _Code.DECIMAL:
        return Decimal(data.decode())
    if code == _Code.MAP:
        items = unpack(data)
        return list(zip(items[::2], items[1::2], strict=True))
    try:
        if code == _Code.DATE:
            return _EPOCH_DATE + dt.timedelta(days=int(data))
        epoch = _EPOCH_AWARE if code == _Code.AWARE_TIME else _EPOCH_NAIVE
        return epoch + int(data) * _MICROSECOND
    except OverflowError:
        raise OverflowError(
            "the row has a date or a time outside Python's years 1 to 9999: "
            "leave its column out, or read it as Arrow with get_many"
        ) from None
