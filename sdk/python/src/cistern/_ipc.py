"""Reads the Arrow IPC streams that the engine replies with."""

import functools

import pyarrow as pa


def table_of(stream: pa.Buffer) -> pa.Table:
    """Reads an Arrow IPC stream in place. Parsing its schema would take as long as the rest."""
    schema_end = 8 + int.from_bytes(stream[4:8], "little")
    schema = _schema_of(stream[:schema_end].to_pybytes())
    messages = pa.ipc.MessageReader.open_stream(stream[schema_end:])
    return pa.Table.from_batches([pa.ipc.read_record_batch(m, schema) for m in messages], schema)


@functools.lru_cache(64)
def _schema_of(message: bytes) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(message))
