import datetime as dt
import io
import pickle
import sqlite3
import sys
import uuid

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cistern

DAY = dt.datetime(2026, 5, 1, 12)
ROWS = [
    {"id": 1, "name": "a name that is too long to be inline", "tags": ["x"]},
    {"id": 2, "name": None, "tags": []},
    {"id": 3, "name": "Cy", "tags": None},
]


def rows_of(location, **options):
    with cistern.open(location, **options) as table:
        return list(table.scan())


def ids(*values, **columns):
    return pa.table({"id": pa.array(values, pa.int64()), **columns})


def from_delta(frame, folder):
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake(folder / "delta", frame)
    return deltalake.DeltaTable(folder / "delta").to_pyarrow_dataset().scanner().to_reader()


def from_iceberg(frame, folder):
    sql = pytest.importorskip("pyiceberg.catalog.sql")
    catalog = sql.SqlCatalog("c", uri="sqlite:///:memory:", warehouse=folder.as_uri())
    catalog.create_namespace("n")
    table = catalog.create_table("n.t", frame.schema)
    table.append(frame)
    return table.scan().to_arrow_batch_reader()


@pytest.mark.parametrize(
    "source",
    [
        lambda frame, _: frame,
        lambda frame, _: frame.to_batches()[0],
        lambda frame, _: frame.to_reader(max_chunksize=1),
        lambda frame, _: frame.to_pandas(),
        lambda frame, _: frame.to_pandas().sort_values("id"),
        lambda frame, _: frame.to_pandas().set_index("id"),
        lambda frame, _: frame.to_pandas().astype({"name": "category"}),
        lambda frame, _: pl.from_arrow(frame),
        lambda frame, _: pl.from_arrow(frame).cast({"name": pl.Categorical}),
        lambda frame, _: pl.from_arrow(frame).lazy().collect_batches(chunk_size=2),
        lambda frame, _: duckdb.from_arrow(frame),
        from_delta,
        from_iceberg,
    ],
)
def test_sources(path, tmp_path, source):
    frame = pa.Table.from_pylist([ROWS[1], ROWS[2], ROWS[0]])
    commit = cistern.write(source(frame, tmp_path), path, key=["id"])
    assert (commit.version, commit.operation, commit.rows) == (1, "rebuild", 3)
    assert rows_of(path) == ROWS


def test_a_pandas_index_is_kept_unless_it_only_numbers_the_rows(path):
    frame = pd.DataFrame({"v": [5, 6]}, index=pd.RangeIndex(10, 12, name="id"))
    cistern.write(frame, path / "named", key="id")
    assert rows_of(path / "named") == [{"v": 5, "id": 10}, {"v": 6, "id": 11}]
    cistern.write(frame, path / "chosen", key="v", columns="V")
    assert rows_of(path / "chosen") == [{"v": 5}, {"v": 6}]
    # Arrow has only the bounds of that index, which do not follow the rows.
    with pytest.raises(cistern.InvalidError, match='"id"'):
        cistern.write(pa.table(frame).sort_by([("v", "descending")]), path / "moved", key="id")
    cistern.write(pd.DataFrame({"v": [5]}, index=["x"]), path / "text", key="v")
    assert rows_of(path / "text") == [{"v": 5, "__index_level_0__": "x"}]


@pytest.mark.parametrize("offset", [0, 3, 11])
def test_every_layout_is_read_from_its_offset(path, offset):
    count = 20
    whole = [None if i % 3 == 0 else i for i in range(count)]
    words = [None if i is None else f"word {i}" * i for i in whole]
    pairs = [None if i is None else [i, -i] for i in whole]
    frame = pa.table(
        {
            "id": range(count),
            "bool": [None if i is None else i % 2 == 0 for i in whole],
            "null": pa.nulls(count),
            "half": pa.array(np.arange(count, dtype=np.float16)),
            "view": pa.array(words, pa.string_view()),
            "large": pa.array(words, pa.large_string()),
            "fixed": pa.array([bytes([i, i]) for i in range(count)], pa.binary(2)),
            "coded": pa.array(words).dictionary_encode(),
            "runs": pa.RunEndEncodedArray.from_arrays([4, 12, count], ["a", None, "c"]),
            "decimal": pa.array(whole, pa.int32()).cast(pa.decimal128(20, 2)),
            "json": pa.array([f"[{i}]" for i in range(count)], pa.json_()),
            "list": pairs,
            "list view": pa.array(pairs, pa.list_view(pa.int8())),
            "array": pa.array(pairs, pa.list_(pa.int8(), 2)),
            "struct": [None if i is None else {"n": i, "p": [{"q": str(i)}]} for i in whole],
            "map": pa.array([[("k", i)] for i in whole], pa.map_(pa.string(), pa.int8())),
        }
    ).slice(offset, 7)
    cistern.write(frame, path, key="id")
    assert rows_of(path) == frame.to_pylist()
    cistern.write(frame.schema.empty_table().to_reader(), path, force=True)
    assert rows_of(path) == []


def test_tensors_and_uuids(path):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(2, dtype=np.float32))
    names = [uuid.UUID(int=1), uuid.UUID(int=2)]
    keys = pa.array([name.bytes for name in names], pa.uuid())
    cistern.write(pa.table({"id": keys, "t": tensors}), path, key="id")
    assert cistern.open(path).get_matrix(names, ["t"]).values.tolist() == [[1, 0], [0, 1]]


def test_options_reach_the_table(path):
    commit = cistern.write(
        pa.table({"a": [1, 1], "b": [2, 2], "c": [3, 4], "left out": [dt.timedelta(1)] * 2}),
        path,
        key=("a", "b"),
        columns=["c", "a", "b"],
        partition_key=["a", "b"],
        partitioner="hash",
        partitions=np.int64(3),
        compression="zstd",
        block_size="1KiB",
        memory=1 << 20,
        temp_dir=path.parent,
        on_duplicate="last",
        metadata={"run": "é"},
        edition="e1",
    )
    table = cistern.open(path)
    info, layer = table.info, table.info.layers[0]
    assert list(table.scan()) == [{"c": 4, "a": 1, "b": 2}]
    assert (info.key, info.partition_key) == (["a", "b"], ["a", "b"])
    assert (info.write_id, info.edition, info.metadata["run"]) == (commit.write_id, "e1", "é")
    assert (layer.partitioner, layer.partitions) == ("hash", 3)
    assert (layer.compression, layer.block_size) == ("zstd", 1024)


def test_append_and_streams(path):
    cistern.write(ids(1, v=["a"]), path, key="id")
    commit = cistern.write(ids(1, 2, v=["b", "c"]), path, append=True, stream="s", batch=5)
    assert (commit.operation, commit.written) == ("append", 2)
    assert cistern.write(ids(3, v=["d"]), path, append=True, stream="s", batch=5).unchanged
    with pytest.raises(cistern.BatchSkippedError):
        cistern.write(ids(3, v=["d"]), path, append=True, stream="s", batch=4)
    assert rows_of(path) == [{"id": 1, "v": "b"}, {"id": 2, "v": "c"}]
    assert cistern.open(path).info.streams == {"s": 5}


def test_incremental(path):
    values = np.random.default_rng(1).random(10_000)
    cistern.write(ids(*range(10_000), v=values), path, key="id")
    values[5] = 0
    found = cistern.write(ids(*range(1, 10_000), v=values[1:]), path, incremental=True).incremental
    assert (found.added, found.changed, found.removed, found.full_reason) == (0, 1, 1, None)
    assert cistern.open(path).get_many([0, 5])["v"].to_pylist() == [None, 0]


def test_a_guard_leaves_the_write_staged(path):
    cistern.write(ids(1, 2, 3), path, key="id")
    with pytest.raises(cistern.RefusedError, match=r"cistern.publish\(.*force=True") as caught:
        cistern.write(ids(1), path)
    refused = pickle.loads(pickle.dumps(caught.value))
    assert refused.needs_force and not refused.needs_discard_newer
    assert len(rows_of(path)) == 3
    assert rows_of(path, version=refused.write_id) == [{"id": 1}]
    assert cistern.publish(path, refused.write_id, force=True).version == 2


def test_a_commit_while_the_source_is_starting_is_a_conflict(path):
    class Slow:
        def __arrow_c_stream__(self, requested_schema=None):
            cistern.write(ids(2), path, append=True, compact=False)
            return ids(7, 8).__arrow_c_stream__()

    cistern.write(ids(1), path, key="id")
    with pytest.raises(cistern.RefusedError, match="discard_newer=True, base=2"):
        cistern.write(Slow(), path)
    with pytest.raises(cistern.RefusedError):
        cistern.write(ids(7, 8), path, base=1)
    with pytest.raises(cistern.ConflictError, match="run"):
        cistern.write(ids(7, 8), path, expect={"run": "1"})
    assert rows_of(path) == [{"id": 1}, {"id": 2}]


@pytest.mark.parametrize("failure", [ZeroDivisionError, KeyboardInterrupt])
def test_a_source_that_fails_commits_nothing_and_leaves_nothing(tmp_path, failure):
    def batches():
        for first in range(0, 3_000_000, 1_000_000):
            yield pa.record_batch({"id": np.arange(first, first + 1_000_000)})
        raise failure

    source = pa.RecordBatchReader.from_batches(ids().schema, batches())
    with pytest.raises(failure):
        cistern.write(source, tmp_path / "new" / "table", key="id", memory="1MiB")
    assert list(tmp_path.iterdir()) == []


def test_a_source_runs_on_the_callers_thread(path):
    rows = sqlite3.connect(":memory:").execute("VALUES (1), (2)")  # it refuses any other
    batches = (ids(*row).to_batches()[0] for row in rows)
    cistern.write(pa.RecordBatchReader.from_batches(ids().schema, batches), path, key="id")
    assert rows_of(path) == [{"id": 1}, {"id": 2}]


def test_a_source_may_fill_the_same_memory_again(path):
    def batches():
        values = np.empty(200_000, np.int64)
        for part in range(10):
            values[:] = np.arange(len(values)) + part * len(values)
            yield pa.record_batch({"id": values})

    cistern.write(pa.RecordBatchReader.from_batches(ids().schema, batches()), path, key="id")
    assert np.array_equal(cistern.open(path).scan().to_arrow()["id"], np.arange(2_000_000))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_leaves_out_what_arrow_cannot_hold(path, frame):
    cistern.write(frame({"id": [1], "other": [object()]}), path, key="id", columns=["id"])
    assert rows_of(path) == [{"id": 1}]


def test_bad_rows_are_named(path):
    with pytest.raises(cistern.DuplicateKeyError, match="id=1") as duplicate:
        cistern.write(ids(1, 2, 1), path, key="id")
    assert (duplicate.value.first, duplicate.value.second) == (1, 3)
    with pytest.raises(cistern.RowError) as bad:
        cistern.write(ids(1, None).to_reader(max_chunksize=1), path, key="id")
    assert (bad.value.row, bad.value.column) == (2, "id")
    with pytest.raises(cistern.RowError, match="cast the column to microseconds"):
        cistern.write(ids(1, at=pa.array([1], pa.timestamp("ns"))), path, key="id")
    assert not path.exists()


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([{"id": 1}], {}, "list, which is no Arrow stream"),
        (pl.LazyFrame({"id": [1]}), {}, "collect"),
        (pl.Series([1]), {}, "not a table"),
        (pd.DataFrame({"id": [1, "a"]}), {}, "not a table.*id"),
        (ids(1, span=[dt.timedelta(1)]), {}, '"span"'),
        (pa.table({"id": [1.5]}), {}, "float64"),
        (ids(1), {"key": None}, "give key"),
        (ids(1), {"key": "idd"}, "idd"),
        (ids(1), {"key": {"id"}}, "a list of names"),
        (ids(1), {"append": None}, "append is None"),
        (ids(1), {"metadata": {"run": None}}, "metadata has 'run': None"),
        (pl.DataFrame({"id": [uuid.uuid4()]}), {}, "'id' has Polars' type Object"),
        (pd.DataFrame([[1, 2]], columns=["id", "id"]), {}, "Duplicate column"),
        (pd.DataFrame({"id": [DAY.date(), DAY]}), {}, "'id' mixes dates"),
        (pd.DataFrame({"id": [DAY.date(), DAY], "v": 1}).set_index("id"), {}, "'id' mixes dates"),
        (pd.DataFrame({"id": [DAY, DAY.replace(tzinfo=dt.UTC)]}), {}, "'id' mixes dates"),
        (pd.DataFrame({"id": pd.Series([pd.Timestamp(1)], dtype=object)}), {}, "finer than"),
        (ids(1), {"columns": ["x"]}, "no 'x'"),
        (ids(1), {"memory": "lots"}, '"lots" is not a size'),
        (ids(1), {"compression": "gzip"}, "gzip"),
        (ids(1), {"on_duplicate": "any"}, "on_duplicate"),
        (ids(1), {"metadata": {"n": 1}}, "metadata has"),
        (ids(1), {"force": "no"}, "True or False"),
        (ids(1), {"temp_dir": "/no/such/folder"}, "temp_dir"),
        (ids(1), {"append": True, "stream": "s"}, "both a stream and a batch"),
        (ids(1), {"append": True, "incremental": True}, "cannot be incremental"),
        (ids(1), {"edition": ""}, "empty"),
    ],
)
def test_bad_input(path, data, options, cause):
    with pytest.raises(cistern.InvalidError, match=cause):
        cistern.write(data, path, **{"key": "id", **options})
    assert not path.exists()


@pytest.mark.parametrize("where", ["terminal", "notebook", "log"])
def test_progress_shows_only_where_someone_watches(path, monkeypatch, where):
    output = io.StringIO()
    output.isatty = lambda: where == "terminal"
    monkeypatch.setattr(sys, "stderr", output)
    if where == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    cistern.write(ids(1), path, key="id", progress=False)
    assert output.getvalue() == ""
    cistern.write(ids(1), path)
    assert ("reading" in output.getvalue()) == (where != "log")
