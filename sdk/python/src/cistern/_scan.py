"""The rows of a scan."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from cistern import _engine, _ipc
from cistern._closing import Closing
from cistern._errors import ClosedError


class Scan(Closing):
    """Rows that DuckDB, Polars, pandas and pyarrow read as an Arrow stream.

    It can be read any number of times, in bounded memory, and always gives the version at which
    it was made. It holds that version until it is closed or collected. Iterating gives dicts.
    """

    def __init__(self, handle: _engine.Handle, reply: pa.Buffer) -> None:
        is_whole = reply[-1]
        self._rows = _ipc.table_of(reply[:-1])
        self._handle = None if is_whole else handle
        self._closed = False
        if is_whole:
            handle.forget()

    @property
    def schema(self) -> pa.Schema:
        return self._rows.schema

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Gives the rows in batches of about 1 MiB, reading one ahead."""
        self._check_open()
        if self._handle is None:
            return iter(self._rows.to_batches())
        cursor = _engine.Handle()
        _engine.call(("cursor", cursor.number, self._handle.number), _engine.ignore)
        return self._read(cursor)

    def _read(self, cursor: _engine.Handle) -> Iterator[pa.RecordBatch]:
        try:
            while (message := _engine.call(("next", cursor.number), _engine.as_buffer)).size:
                yield pa.ipc.read_record_batch(message, self.schema)
                self._check_open()
        finally:
            cursor.close()

    def _check_open(self) -> None:
        if self._closed:
            raise ClosedError("the scan is closed")

    def to_arrow(self) -> pa.Table:
        """Reads all the rows into memory."""
        if self._handle is None:
            self._check_open()
            return self._rows
        return pa.Table.from_batches(self.batches(), self.schema)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in self.batches():
            yield from batch.to_pylist()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:  # noqa: ANN401 - capsules
        if self._handle is None:
            reader = self.to_arrow().to_reader()
        else:
            reader = pa.RecordBatchReader.from_batches(self.schema, self.batches())
        return reader.__arrow_c_stream__(requested_schema)  # type: ignore[no-untyped-call]

    def close(self) -> None:
        self._closed = True
        if self._handle is not None:
            self._handle.close()

    def __repr__(self) -> str:
        state = "closed" if self._closed else f"of {len(self.schema)} columns"
        return f"<cistern.Scan {state}>"
