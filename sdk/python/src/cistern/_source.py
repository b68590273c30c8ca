"""The batches of whatever is written."""

import re
from collections.abc import Iterator

import pyarrow as pa

from cistern._errors import InvalidError
from cistern._keys import ArrowStream

# How pandas names a level of an index that has no name.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")

_ADVICE = {
    "LazyFrame": "give frame.collect(), or frame.collect_batches() to stream it",
    "DeltaTable": "give table.to_pyarrow_dataset().scanner().to_reader()",
    "DataScan": "give scan.to_arrow_batch_reader()",
    "FileSystemDataset": "give dataset.scanner().to_reader()",
    "Scanner": "give scanner.to_reader()",
}


def check(data: ArrowStream) -> None:
    if not hasattr(data, "__arrow_c_stream__"):
        kind = type(data).__name__
        advice = _ADVICE.get(kind, "give a DataFrame, or a pyarrow Table or RecordBatchReader")
        raise InvalidError(f"the data is of the type {kind}, which is no Arrow stream: {advice}")


def batches(
    data: ArrowStream, columns: list[str] | None, key: list[str]
) -> Iterator[pa.RecordBatch]:
    """Gives at least one batch, so that the engine has the schema."""
    reader = _reader_of(data)
    chosen = _choose(reader.schema, columns, key)
    is_empty = True
    for batch in reader:
        is_empty = False
        yield batch if chosen is None else batch.select(chosen)
    if is_empty:
        arrays = [pa.nulls(0, field.type) for field in reader.schema]  # type: ignore[call-overload]
        batch = pa.RecordBatch.from_arrays(arrays, schema=reader.schema)
        yield batch if chosen is None else batch.select(chosen)


def _reader_of(data: ArrowStream) -> pa.RecordBatchReader:
    if isinstance(data, pa.RecordBatchReader):  # through C, its exceptions would lose their types
        return data
    try:
        return pa.RecordBatchReader.from_stream(data)
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InvalidError(f"the data is not a table that Arrow can hold: {error}") from error


def _choose(schema: pa.Schema, columns: list[str] | None, key: list[str]) -> list[int] | None:
    """Returns the positions of the columns to write, or None for all."""
    if columns is not None:
        for name in columns:
            if name not in schema.names:
                raise InvalidError(f"columns: the data has no {name!r}, only {schema.names}")
        return [at for name in columns for at in schema.get_all_field_indices(name)]
    kept = [at for at, field in enumerate(schema) if field.name in key or not _numbers_rows(field)]
    return kept if len(kept) < len(schema) else None


def _numbers_rows(field: "pa.Field[pa.DataType]") -> bool:
    """pandas exports its row numbers as a column once a frame has been filtered or sorted."""
    return _UNNAMED_INDEX.fullmatch(field.name) is not None and pa.types.is_integer(field.type)
