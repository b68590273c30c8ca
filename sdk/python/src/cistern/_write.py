"""Rebuilds and appends."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Literal

from cistern import _engine, _options, _records, _source
from cistern._errors import InvalidError, RefusedError
from cistern._frames import ArrowStream
from cistern._options import Location, Size
from cistern._progress import Progress


def write(
    data: ArrowStream,
    location: Location,
    *,
    key: str | Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    append: bool = False,
    incremental: bool = False,
    edition: str | None = None,
    publish: bool = True,
    force: bool = False,
    on_duplicate: Literal["error", "first", "last"] = "error",
    metadata: Mapping[str, str] | None = None,
    expect: Mapping[str, str] | None = None,
    base: int | None = None,
    stream: str | None = None,
    batch: int | None = None,
    compact: bool = True,
    partition_key: str | Sequence[str] | None = None,
    partitioner: Literal["range", "hash", "rdd-hash"] | None = None,
    partitions: int | None = None,
    compression: Literal["none", "zstd"] | None = None,
    block_size: Size | None = None,
    memory: Size | None = None,
    temp_dir: Location | None = None,
    progress: bool | None = None,
) -> _records.Commit:
    """Commits the data's rows, in any order, in place of all the table's.

    Until the commit, and after any exception, the table is as it was.

    Args:
        data: A frame of pandas, Polars, pyarrow or DuckDB, or any other Arrow stream.
        key: The columns that identify a row. A table that exists keeps its own.
        columns: The data's columns to keep: by default all.
        append: Adds the rows to the table's, in place of any with the same keys.
        incremental: Gives the same table, but writes only the rows that differ.
        edition: Names the run, so that a group of tables can switch together.
        publish: If false, the write stays staged.
        force: Passes the guards, which refuse a rebuild that looks like a mistake.
        on_duplicate: Keeps the first or last row of a repeated key.
        metadata: Recorded with the commit.
        expect: The write conflicts unless the table's metadata has these values.
        base: The version that the rows were computed from. By default it is the current one.
        stream: With a batch number, makes an append safe to repeat.
        compact: If false, an append merges no layers afterwards.
        memory: The budget for sorting: 1 GiB by default. The rest goes to temp_dir.
        progress: Whether to show a bar. By default it shows on a terminal or in a notebook.
    """
    _source.check(data)
    if (stream is None) != (batch is None) or stream == "":
        raise InvalidError("a stream's append needs both a stream and a batch")
    if edition == "":
        raise InvalidError("the edition is the empty string")
    key_names = _options.names_of(key)
    options = _options.encode(
        key=key_names,
        **_options.flags(append=append, incremental=incremental, compact=compact),
        **_options.flags(publish=publish, force=force),
        edition=edition,
        on_duplicate=on_duplicate,
        metadata=_options.texts_of("metadata", metadata),
        expect=_options.texts_of("expect", expect),
        base=base,
        stream=stream,
        batch=batch,
        partition_key=_options.names_of(partition_key),
        partitioner=partitioner,
        partitions=partitions,
        compression=compression,
        block_size=_options.text_of(block_size),
        memory=_options.text_of(memory),
        temp_dir=_options.folder_of(temp_dir),
    )
    handle = _engine.Handle()
    try:
        with Progress(progress) as bar:
            _engine.share_environment()
            _engine.call(
                ("write", handle.number, _options.url_of(location), options), _engine.ignore
            )
            rows = 0
            for rows_batch in _source.batches(data, _options.names_of(columns), key_names or []):
                _engine.call(("add", handle.number), _engine.ignore, rows_batch)
                rows += rows_batch.num_rows
                bar.show("reading", rows, None)
            show = bar.of_engine("sorting", "writing")
            result = _engine.call(("commit", handle.number), _engine.as_json, show_progress=show)
    except RefusedError as refused:
        refused.args = (f"{refused}. {_advice(refused)}",)
        raise
    finally:
        handle.close(may_wait=True)
    if result["merge_error"]:
        note = f"the append stands, but merging its layers did not finish: {result['merge_error']}"
        warnings.warn(note, RuntimeWarning, stacklevel=2)
    return _records.commit_of(result["commit"])


def _advice(refused: RefusedError) -> str:
    arguments = [repr(refused.write_id)]
    if refused.needs_force:
        arguments.append("force=True")
    if refused.needs_discard_newer:
        arguments.append(f"discard_newer=True, base={refused.version}")
    release = "cistern.release(location), then " if refused.needs_release else ""
    return f"To commit it anyway: {release}cistern.publish(location, {', '.join(arguments)})"
