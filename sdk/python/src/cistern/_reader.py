"""The reads that a table and a snapshot share."""

import ctypes
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from cistern import _engine, _ipc, _keys, _query, _records, _values
from cistern._closing import Closing
from cistern._errors import ClosedError, Error, InvalidError
from cistern._keys import Key, Keys
from cistern._options import count_of, names_of
from cistern._query import Condition, Query
from cistern._scan import Scan

T = TypeVar("T")


class Matrix(NamedTuple):
    """A row of numbers for each key asked, and whether that key was found."""

    values: npt.NDArray[np.floating[Any]]
    found: npt.NDArray[np.bool_]


class Reader(Closing):
    """A Table or a Snapshot. Threads may share one. Each call sees one version."""

    def __init__(self, handle: _engine.Handle, url: str, member: int | None = None) -> None:
        self._handle = handle
        self._url = url
        self._is_member = member is not None
        self._address = (handle.number, member or 0)

    def _call(
        self,
        request: tuple[object, ...],
        decode: Callable[[_engine.Reply], T],
        batch: pa.RecordBatch | None = None,
    ) -> T:
        try:
            return _engine.call(request, decode, batch)
        except ClosedError:
            raise ClosedError(f"the {type(self).__name__.lower()} {self._url} is closed") from None

    def get(self, key: Key, columns: Sequence[str] | None = None) -> dict[str, Any] | None:
        """Returns the row with a key, or None. A key of several columns is a tuple."""
        return self._call(("get", *self._address, names_of(columns), key), _as_row)

    def get_many(self, keys: Keys, columns: Sequence[str] | None = None) -> pa.Table:
        """Returns a row for each key, in the order asked.

        That of an absent key is all nulls. A last column, _found, says which keys were found.
        """
        listed, batch = _keys.split(keys)
        request = ("get_many", *self._address, names_of(columns), listed)
        return _ipc.table_of(self._call(request, _engine.as_buffer, batch))

    def get_matrix(
        self,
        keys: Keys,
        columns: Sequence[str],
        *,
        lengths: Mapping[str, int] | None = None,
        fill: float = math.nan,
        dtype: npt.DTypeLike = np.float32,
    ) -> Matrix:
        """Returns a row of floats for each key, in the order asked, and which keys were found.

        A number or a bool fills one column, and a list as many as its length. That is in lengths,
        or else is the length of the table's first list. A list of another length is an error.
        An absent key's row, and every null, is the fill.
        """
        floats = np.dtype(dtype)
        if floats not in (np.float32, np.float64):
            raise InvalidError(f"the dtype is {floats}, but must be float32 or float64")
        listed, batch = _keys.split(keys)
        given = [(name, count_of("a length", length)) for name, length in (lengths or {}).items()]
        layout = (names_of(columns), given, floats.itemsize == 8)
        request = ("get_matrix", *self._address, *layout, float(fill), listed)
        return self._call(request, lambda reply: _as_matrix(reply, floats), batch)

    def scan(
        self,
        prefix: Key = (),
        *,
        prefixes: Iterable[Key] | None = None,
        start: Key = (),
        after: Key = (),
        end: Key = (),
        through: Key = (),
        where: Sequence[Condition] = (),
        reverse: bool = False,
        limit_each: int | None = None,
        limit: int | None = None,
        columns: Sequence[str] | None = None,
    ) -> Scan:
        """Returns the rows of a prefix, or of each of the prefixes in turn, in key order.

        Query explains the bounds. limit_each is the most rows for a prefix, and limit in all.
        """
        query = Query(
            start=start,
            after=after,
            end=end,
            through=through,
            where=where,
            reverse=reverse,
            limit=limit_each,
        )
        queries = _query.encode(query, _query.prefixes_of(prefix, prefixes))
        return self._scan(queries, limit, columns)

    def scan_many(
        self,
        queries: Iterable[Query],
        *,
        limit: int | None = None,
        columns: Sequence[str] | None = None,
    ) -> Scan:
        """Returns the rows of each query in turn. They share their round trips."""
        encoded = [one for query in queries for one in _query.encode(query, [query.prefix])]
        return self._scan(encoded, limit, columns)

    def _scan(
        self, queries: list[object], limit: int | None, columns: Sequence[str] | None
    ) -> Scan:
        handle = _engine.Handle()
        most = -1 if limit is None else count_of("the limit", limit)
        request = ("scan", handle.number, *self._address, names_of(columns), queries, most)
        return Scan(handle, self._call(request, _engine.as_buffer))

    @property
    def schema(self) -> pa.Schema:
        """The columns of the version being read."""
        return pa.ipc.read_schema(self._call(("schema", *self._address), _engine.as_buffer))

    @property
    def info(self) -> _records.Info:
        """Describes the version being read."""
        return _records.info_of(self._call(("info", *self._address), _engine.as_json))

    @property
    def closed(self) -> bool:
        return self._handle.closed

    def close(self) -> None:
        """Results, snapshots and scans go on. One of a group's tables closes only with it."""
        if not self._is_member:
            self._handle.close()

    def __repr__(self) -> str:
        name = f"cistern.{type(self).__name__} {self._url}"
        try:
            info = self.info
        except Error as error:
            return f"<{name}: {'closed' if self.closed else type(error).__name__}>"
        version = f"version {info.version}" if info.version else f"staged write {info.write_id}"
        return f"<{name}: {version}, {info.rows:,} stored rows, key ({', '.join(info.key)})>"


def _as_row(reply: _engine.Reply) -> dict[str, Any] | None:
    row: dict[str, Any] | None = _values.unpack(_engine.as_bytes(reply))
    return row


_Shape = ctypes.c_uint64 * 2


def _as_matrix(reply: _engine.Reply, dtype: np.dtype[Any]) -> Matrix:
    rows, width = _Shape.from_address(reply.data)
    values = np.empty((rows, width), dtype)
    found = np.empty(rows, np.bool_)
    start = reply.data + ctypes.sizeof(_Shape)
    ctypes.memmove(values.ctypes.data, start, values.nbytes)
    ctypes.memmove(found.ctypes.data, start + values.nbytes, rows)
    return Matrix(values, found)
