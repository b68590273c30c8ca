"""The batches of whatever is written."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from cistern import _frames
from cistern._errors import InvalidError
from cistern._frames import ArrowStream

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
    reader = _reader_of(data if columns is None else _narrowed(data, columns))
    chosen = _choose(reader.schema, columns, key)
    _frames.check_not_objects(data, [reader.schema.field(at) for at in chosen])

    def tidy(batch: pa.RecordBatch) -> pa.RecordBatch:
        # The metadata may describe a pandas index, of rows that have since been moved.
        return batch.select(chosen).replace_schema_metadata()

    is_empty = True
    for batch in reader:
        is_empty = False
        yield tidy(batch)
    if is_empty:
        arrays = [pa.nulls(0, field.type) for field in reader.schema]  # type: ignore[call-overload]
        yield tidy(pa.RecordBatch.from_arrays(arrays, schema=reader.schema))


def _narrowed(data: Any, columns: list[str]) -> Any:  # noqa: ANN401 - any library's frame
    """Leaves columns out of a frame first, since Arrow may be unable to hold them."""
    wanted = {str(name).casefold() for name in columns}
    if _frames.is_pandas(data, "DataFrame"):
        return data.loc[:, [str(name).casefold() in wanted for name in data.columns]]
    if _frames.is_polars(data) and hasattr(data, "columns"):
        return data[:, [name.casefold() in wanted for name in data.columns]]
    return data


def _reader_of(data: ArrowStream) -> pa.RecordBatchReader:
    if isinstance(data, pa.RecordBatchReader):  # through C, its exceptions would lose their types
        return data
    if _frames.is_pandas(data, "DataFrame"):
        return _frames.from_pandas(data).to_reader()
    try:
        return pa.RecordBatchReader.from_stream(data)
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InvalidError(f"the data is not a table that Arrow can hold: {error}") from error


def _choose(schema: pa.Schema, columns: list[str] | None, key: list[str]) -> list[int]:
    """Returns the positions of the columns to write."""
    if columns is None:
        return [at for at, f in enumerate(schema) if f.name in key or not _frames.numbers_rows(f)]
    return [_find(schema.names, str(name)) for name in columns]


def _find(names: list[str], wanted: str) -> int:
    """As in the engine, letter case counts only to break a tie."""
    same = [at for at, name in enumerate(names) if name == wanted]
    alike = same or [at for at, name in enumerate(names) if name.casefold() == wanted.casefold()]
    if len(alike) != 1:
        raise InvalidError(f"columns: the data has {'several' if alike else 'no'} {wanted!r}")
    return alike[0]
