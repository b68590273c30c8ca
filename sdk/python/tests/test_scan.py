import datetime as dt
import operator
import random
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cistern

COMPARISONS = {"=": operator.eq, "==": operator.eq, "!=": operator.ne, "<": operator.lt}
BOUNDS = {"start": operator.ge, "after": operator.gt, "end": operator.lt, "through": operator.le}


def numbers(count, value=0):
    return pa.table({"id": np.arange(count), "value": np.full(count, value)})


def random_options(rng):
    options = {"reverse": rng.random() < 0.5}
    for names in (["start", "after"], ["end", "through"]):
        if rng.random() < 0.5:
            options[rng.choice(names)] = rng.randrange(10)
    conditions = [("v", rng.choice(list(COMPARISONS)), 2), ("v", "in", {1, 3}), ("v", "notnull")]
    options["where"] = rng.sample(conditions, rng.randrange(3))
    return options


def meets(value, op, operand=None):
    if value is None:
        return False
    return op == "notnull" or (value in operand if op == "in" else COMPARISONS[op](value, operand))


def model(rows, prefix, limit, *, reverse, where, **bounds):
    chosen = [
        row
        for row in rows
        if row["a"] == prefix
        and all(BOUNDS[name](row["b"], bound) for name, bound in bounds.items())
        and all(meets(row["v"], *condition[1:]) for condition in where)
    ]
    return chosen[:: -1 if reverse else 1][:limit]


def test_random_queries_agree_with_a_list(path):
    rng = random.Random(1)
    rows = [
        {"a": a, "b": b, "v": rng.choice([None, 1, 2, 3])}
        for a in range(6)
        for b in range(10)
        if rng.random() < 0.8
    ]
    cistern.write(pa.Table.from_pylist(rows[::2]), path, key=["a", "b"])
    cistern.write(pa.Table.from_pylist(rows[1::2]), path, append=True, compact=False)
    table = cistern.open(path)
    for _ in range(300):
        prefixes = rng.choices(range(7), k=rng.randrange(4))
        each, limit = rng.choices([None, None, 0, 1, 3, 20], k=2)
        options = random_options(rng)
        wanted = [row for prefix in prefixes for row in model(rows, prefix, each, **options)]
        scan = table.scan(prefixes=np.array(prefixes), limit_each=each, limit=limit, **options)
        assert list(scan) == wanted[:limit]

        own = [(prefix, random_options(rng)) for prefix in prefixes]
        wanted = [row for prefix, options in own for row in model(rows, prefix, each, **options)]
        queries = [cistern.Query(prefix, limit=each, **options) for prefix, options in own]
        assert list(table.scan_many(queries, limit=limit)) == wanted[:limit]

    paged, last = [], ()
    while page := list(table.scan(after=last, limit=7)):
        paged += page
        last = (page[-1]["a"], page[-1]["b"])
    assert paged == rows


def test_conditions_take_each_type(path):
    frame = pa.table(
        {
            "id": [1, 2],
            "price": [Decimal("1.50"), Decimal("2.00")],
            "score": pa.array([0.1, 2], pa.float32()),
            "day": [dt.date(2026, 1, 1), None],
        }
    )
    cistern.write(frame, path, key="id")
    table = cistern.open(path)
    for condition, wanted in [
        (("price", "=", Decimal("1.5")), 1),
        (("price", ">=", 2), 2),
        (("score", "=", 0.1), 1),
        (("score", "in", np.array([2])), 2),
        (("day", "<", dt.date(2027, 1, 1)), 1),
        (("day", "null"), 2),
    ]:
        assert list(table.scan(where=[condition], columns=["id"])) == [{"id": wanted}]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prefix": None}, "None is not"),
        ({"prefix": 1, "prefixes": [1]}, "give one"),
        ({"prefixes": pd.DataFrame({"id": [1]})}, "not DataFrame"),
        ({"prefixes": "12"}, "not str"),
        ({"start": 1, "after": 1}, "one lower bound"),
        ({"end": 1, "through": 1}, "one upper bound"),
        ({"limit": -1}, "negative"),
        ({"limit_each": 1.5}, "must be an int"),
        ({"where": None}, "a list of conditions"),
        ({"where": ("age", ">", 1)}, "a list of conditions"),
        ({"where": "age > 1"}, "a list of conditions"),
        ({"where": [("name", "in", "Al")]}, "not str"),
        ({"where": [("age", "like", 1)]}, "with one of"),
        ({"where": [("age", "=", None)]}, "None is not"),
        ({"where": [("agee", "=", 1)]}, "agee"),
    ],
)
def test_bad_queries(users, options, cause):
    with pytest.raises(cistern.InvalidError, match=cause):
        users.scan(**options)


@pytest.mark.parametrize("count", [0, 10, 400_000])
def test_other_tools_read_a_scan_as_often_as_they_like(path, count):
    cistern.write(numbers(count), path, key="id")
    scan = cistern.open(path).scan(reverse=True, columns=["id"])
    wanted = np.arange(count)[::-1]
    assert scan.schema == pa.schema([pa.field("id", pa.int64(), nullable=False)])
    assert np.array_equal(scan.to_arrow()["id"], wanted)
    assert np.array_equal(pa.table(scan)["id"], wanted)
    assert np.array_equal(pl.DataFrame(scan)["id"], wanted)
    assert np.array_equal(pd.DataFrame.from_arrow(scan)["id"], wanted)
    joined = "SELECT count(*) FROM scan a JOIN scan b USING (id) WHERE id >= 5"
    assert duckdb.sql(joined).fetchall() == [(max(0, count - 5),)]


@pytest.mark.parametrize("count", [10, 400_000])
def test_a_scan_keeps_its_version_until_it_is_closed(path, count):
    cistern.write(numbers(count, 1), path, key="id")
    with cistern.open(path, poll=None) as table:
        with table.snapshot() as snapshot:
            scans = [table.scan(), snapshot.scan()]
        cistern.write(pa.table({"id": ["other"]}), path, force=True)
        table.refresh()
    for scan in scans:
        with scan:
            assert scan.to_arrow()["value"].to_numpy().sum() == count
        for read in [scan.to_arrow, scan.batches, scan.__arrow_c_stream__]:
            with pytest.raises(cistern.ClosedError, match="the scan is closed"):
                read()


def test_a_scan_that_fails_midway_never_looks_whole(path):
    frame = pa.table({"id": np.arange(600_000), "value": np.random.default_rng(1).random(600_000)})
    cistern.write(frame, path, key="id")
    file = max(path.rglob("*"), key=lambda file: file.stat().st_size)
    data = bytearray(file.read_bytes())
    data[len(data) * 3 // 4] ^= 1
    file.write_bytes(data)
    scan = cistern.open(path).scan()
    with pytest.raises(cistern.CorruptError):
        scan.to_arrow()
    with pytest.raises(duckdb.Error, match="damaged"):
        duckdb.sql("SELECT sum(value) FROM scan").fetchall()
    with pytest.raises(pl.exceptions.ComputeError, match="damaged"):
        pl.DataFrame(scan)
    with pytest.raises(cistern.CorruptError):
        cistern.verify(path)
