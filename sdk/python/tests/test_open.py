import asyncio
import copy
import datetime as dt
import os
import pickle
import time

import numpy as np
import pyarrow as pa
import pytest

import cistern

KEYS = np.arange(0, 20_000, 40)


def write(location, value=0, count=3, **options):
    frame = pa.table({"id": np.arange(count), "value": np.arange(count) * 0.5 + value})
    return cistern.write(frame, location, key="id", **options)


def check_reads(table):
    assert table.get(7) == {"id": 7, "value": 3.5}
    assert np.array_equal(table.get_many(KEYS)["value"], KEYS / 2)
    assert np.array_equal(table.get_matrix(KEYS, ["value"]).values[:, 0], KEYS / 2)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_description(users, path):
    assert users.schema.names == ["id", "name", "age"]
    assert (users.info.version, users.info.rows, users.info.key) == (1, 3, ["id"])
    assert users.info.time.tzinfo is dt.UTC
    assert repr(users) == f"<cistern.Table {path}: version 1, 3 stored rows, key (id)>"
    users.get(1)
    assert users.stats().mapped.hits == 1


def test_a_table_follows_and_a_snapshot_stays(path):
    write(path, 1)
    table = cistern.open(path, poll=0.01)
    pinned = cistern.open(path, version=1, poll=0.01)
    with table.snapshot() as snapshot:
        write(path, 2)
        wait_until(lambda: table.get(0)["value"] == 2)
        assert [t.get(0)["value"] for t in (snapshot, pinned, table.snapshot(1))] == [1, 1, 1]
    assert (table.stats().swaps, table.stats().swap_error) == (1, None)


def test_what_is_closed_says_so(users):
    snapshot = users.snapshot()
    users.close()
    assert snapshot.get(1)["age"] == 11
    snapshot.close()
    for closed, kind in [(users, "table"), (snapshot, "snapshot")]:
        closed.close()
        assert closed.closed and repr(closed).endswith(": closed>")
        for use in [
            lambda t: t.get(1),
            lambda t: t.get_many(pa.array([1])),
            lambda t: t.get_matrix([1], ["age"]),
            lambda t: t.scan(),
            lambda t: t.info,
        ]:
            with pytest.raises(cistern.ClosedError, match=f"the {kind} .* is closed"):
                use(closed)


def test_an_open_table_is_not_pickled(users):
    for duplicate in [pickle.dumps, copy.deepcopy]:
        with pytest.raises(TypeError, match="open it in each process"):
            duplicate(users)


def test_a_relative_path_is_settled_when_it_is_opened(tmp_path, monkeypatch):
    for folder, value in [("b", 2), ("a", 1)]:
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        write("table", value)
    table = cistern.open("table")
    monkeypatch.chdir(tmp_path / "b")
    table.refresh()
    assert table.get(0)["value"] == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"poll": 0}, "poll"), ({"cache": "big"}, "not a size"), ({"redis": "nonsense"}, "(?i)redis")],
)
def test_bad_options(users, path, options, cause):
    with pytest.raises(cistern.InvalidError, match=cause):
        cistern.open(path, **options)


def test_await(users):
    async def both():
        return await asyncio.gather(*(asyncio.to_thread(users.get, key) for key in (1, 2)))

    assert [row["age"] for row in asyncio.run(both())] == [11, 22]


def test_group(path):
    tables = {"nodes": path / "nodes", "edges": path / "edges"}
    write(tables["nodes"], 1, edition="a")
    write(tables["edges"], 1, edition="other")
    with pytest.raises(cistern.NoEditionError):
        cistern.open_group(tables)
    write(tables["edges"], 1, edition="a")
    with cistern.open_group(tables, poll=None) as group, group.snapshot() as before:
        write(tables["nodes"], 2, edition="b")
        group.refresh()
        status = group.status()
        assert (status.edition, status.tables["edges"].lacks) == ("a", "b")
        assert [table.get(0)["value"] for table in group.values()] == [1, 1]
        write(tables["edges"], 3, edition="b")
        group["edges"].close()  # it is the group's
        group.refresh()
        assert [table.get(0)["value"] for table in group.values()] == [2, 3]
        assert (before.edition, before["edges"].get(0)["value"]) == ("a", 1)
    for use in [group.snapshot, group.status, group["nodes"].scan, before["nodes"].scan]:
        with pytest.raises(cistern.ClosedError):
            use()


def test_each_tier_spares_s3(s3, start, tmp_path):
    write(s3, count=20_000)
    cache = cistern.Cache("16MiB")
    with cistern.open(s3, cache=cache) as table:
        check_reads(table)
        requests = table.stats().store.requests
        check_reads(table)
        assert table.stats().store.requests == requests > 0
        assert cistern.open(s3, cache=cache).stats().cache_bytes >= table.stats().cache_bytes > 0

    address = start("redis-server", "--bind", "127.0.0.1", "--port", "{port}", "--save", "")
    for tier, options in [
        ("redis", {"redis": f"redis://{address}?timeout=30s"}),
        ("disk", {"cache_dir": tmp_path / "cache", "cache_dir_size": "64MiB"}),
    ]:
        for _ in range(2):
            with cistern.open(s3, **options) as table:
                check_reads(table)
                stats = table.stats()
        assert getattr(stats, tier).hits > 0 and stats.store.requests < requests

    with cistern.open(s3, mirror_dir=tmp_path / "mirror") as table:
        wait_until(lambda: table.stats().mirrored_files == 1)
        check_reads(table)
        assert table.stats().mapped.hits > 0


def test_credentials_are_those_of_the_call(s3, monkeypatch):
    write(s3)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-secret")
    with pytest.raises(PermissionError) as denied:
        cistern.open(s3)
    assert isinstance(denied.value, cistern.AccessDeniedError)


def test_through_a_server(path, serve):
    write(path, count=50_000)
    token = "a-token-that-is-long-enough"
    url = serve(path, CISTERN_READ_TOKEN=token)
    with cistern.open(url, token=token) as table:
        check_reads(table)
        assert np.array_equal(table.scan().to_arrow()["id"], np.arange(50_000))
    with pytest.raises(cistern.AccessDeniedError):
        cistern.open(url)
    with pytest.raises(cistern.InvalidError, match="can only be read"):
        write(url)


@pytest.mark.parametrize(
    "location", ["https://user:hunter2@127.0.0.1:9/tables/t", "gs://hunter2@b"]
)
def test_a_password_is_not_repeated(location):
    with pytest.raises(cistern.InvalidError) as caught:
        cistern.open(location)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("size", [0, 5000])
def test_a_mapped_file_that_is_cut(path, size):
    write(path, count=50_000)
    table = cistern.open(path)
    check_reads(table)
    os.truncate(max(path.rglob("*"), key=lambda file: file.stat().st_size), size)
    for read in [
        lambda: table.get(19_960),
        lambda: table.get_many(KEYS),
        lambda: table.get_matrix(KEYS, ["value"]),
        lambda: table.scan().to_arrow(),
    ]:
        with pytest.raises(cistern.CorruptError, match="cut|short"):
            read()
