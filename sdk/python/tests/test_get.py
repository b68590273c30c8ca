import datetime as dt
import gc
import types
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cistern

NOON = dt.datetime(2026, 5, 1, 12, tzinfo=dt.UTC)
ID = uuid.UUID("01234567-89ab-cdef-0123-456789abcdef")


def table_with_key(path, keys):
    cistern.write(pa.table({"k": keys, "n": range(len(keys))}), path, key="k")
    return cistern.open(path)


def test_get(users):
    assert users.get(1) == {"id": 1, "name": "Al", "age": 11}
    assert list(users.get(2, ["age", "name"]).items()) == [("age", 22), ("name", None)]
    assert users.get(2, []) == {}
    assert users.get(4) is None


def test_a_row_has_the_values_that_pyarrow_gives(path):
    columns = {
        "bool": (True, pa.bool_()),
        "int8": (-128, pa.int8()),
        "int64": (-(2**63), pa.int64()),
        "uint64": (2**64 - 1, pa.uint64()),
        "float32": (0.1, pa.float32()),
        "float64": (-0.1, pa.float64()),
        "string": ("é\0", pa.string()),
        "binary": (b"\xff", pa.binary()),
        "date": (dt.date(1, 1, 1), pa.date32()),
        "timestamp": (dt.datetime.max.replace(tzinfo=dt.UTC), pa.timestamp("us", "UTC")),
        "ntz": (dt.datetime(1969, 12, 31, 23, 59, 59, 1), pa.timestamp("us")),
        "narrow": (Decimal("-0.50"), pa.decimal128(9, 2)),
        "wide": (Decimal("9" * 36 + ".01"), pa.decimal128(38, 2)),
        "list": ([[1.5, None], [], None] * 30_000, pa.list_(pa.list_(pa.float32()))),
        "struct": ({"a": None, "b": ["x"]}, pa.struct({"a": pa.int8(), "b": pa.list_(pa.utf8())})),
        "map": ([("b", NOON.date()), ("b", None)], pa.map_(pa.string(), pa.date32())),
    }
    arrays = {name: pa.array([value, None], kind) for name, (value, kind) in columns.items()}
    frame = pa.table({"id": [0, 1], **arrays})
    cistern.write(frame, path, key="id")
    table = cistern.open(path)
    assert [table.get(0), table.get(1)] == frame.to_pylist()
    assert str(table.get(0)["narrow"]) == "-0.50"
    assert table.get_many([0, 1]).drop_columns("_found").equals(frame)


def test_a_date_past_pythons_is_read_as_arrow(path):
    far = pa.array([2**31 - 1], pa.date32())
    table = table_with_key(path, far)
    with pytest.raises(OverflowError, match="get_many"):
        table.get(far[0])
    assert table.get(far[0], ["n"]) == {"n": 0}
    assert table.get_many(far)["k"].chunk(0).equals(far)


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        iter,
        np.array,
        lambda keys: np.array(keys, np.uint8),
        lambda keys: np.array(keys)[:, None],
        lambda keys: list(np.array(keys)),
        lambda keys: pa.array([9, *keys], pa.uint64())[1:],
        lambda keys: pa.array(keys).dictionary_encode(),
        lambda keys: pa.chunked_array([keys[:1], keys[1:]]),
        lambda keys: list(pa.array(keys)),
        lambda keys: pa.table({"other": list("abcd"), "ID": keys}),
        lambda keys: pd.Series(keys, name="user", index=[7, 5, 3, 1]),
        pd.Index,
        lambda keys: pd.DataFrame({"id": keys}),
        lambda keys: pd.DataFrame({"id": keys}).set_index("id"),
        lambda keys: pd.Series(keys, dtype=object),
        lambda keys: pl.Series("user", keys),
        lambda keys: pl.DataFrame({"id": keys}),
    ],
)
def test_get_many_keeps_the_order_of_any_form_of_keys(users, form):
    assert users.get_many(form([3, 7, 1, 3]), ["age"]).to_pydict() == {
        "age": [33, None, 11, 33],
        "_found": [True, False, True, True],
    }


@pytest.mark.parametrize("keys", [[], np.array([]), pa.array([]), pl.Series([]), pd.Series([])])
def test_no_keys(users, keys):
    rows = users.get_many(keys)
    assert (rows.num_rows, rows.column_names) == (0, ["id", "name", "age", "_found"])


def test_composite_keys(path):
    frame = pa.table({"edge": [1, 1], "at": [NOON, NOON.replace(hour=13)], "n": [0, 1]})
    cistern.write(frame, path, key=["edge", "at"])
    table = cistern.open(path)
    assert table.get((1, NOON))["n"] == 0
    keys = [(1, NOON.replace(hour=13)), (2, NOON), [1, NOON]]
    wanted = pd.DataFrame(keys, columns=["edge", "at"])
    turned = wanted[["at", "edge"]]
    forms = [
        keys,
        pd.Series(keys),
        turned,
        pl.from_pandas(turned),
        pd.MultiIndex.from_frame(turned),
    ]
    for form in forms:
        assert table.get_many(form)["n"].to_pylist() == [1, None, 0]
    for bad in [[1], pa.array([1]), [(1, NOON, 1)]]:
        with pytest.raises(cistern.InvalidError, match=r'the columns \["edge" "at"\]'):
            table.get_many(bad)
    with pytest.raises(cistern.InvalidError, match='"at"'):
        table.get_many(wanted[["edge"]])


def test_the_names_of_a_key_are_never_taken_for_its_values(path):
    frame = pa.table({"a": ["x"], "b": ["y"]})
    cistern.write(frame, path, key=["a", "b"])
    table = cistern.open(path)
    named = [frame.to_struct_array()[0], frame.to_pandas(), frame.to_pandas().iloc[0]]
    for key in [*named, types.MappingProxyType({"a": "x", "b": "y"})]:
        with pytest.raises(cistern.InvalidError):
            table.get(key)
    with pytest.raises(cistern.InvalidError):
        table.scan(where=[("a", "in", frame.to_pandas())])
    records = np.array([("y", "x")], [("b", "U1"), ("a", "U1")])
    assert table.get_many(records)["_found"].to_pylist() == [True]


def test_arrow_keys_need_not_be_utf8(path):
    table = table_with_key(path, ["a"])
    keys = pa.array([b"\xff", b"a"]).view(pa.string())
    assert table.get_many(keys)["n"].to_pylist() == [None, 0]


@pytest.mark.parametrize(
    ("stored", "same"),
    [
        (pa.array([True]), [True, np.True_]),
        (pa.array([2**64 - 1], pa.uint64()), [2**64 - 1, np.uint64(2**64 - 1)]),
        (pa.array(["é"]), ["é", "é".encode(), np.str_("é")]),
        (pa.array([b"\xff\0"]), [b"\xff\0", bytearray(b"\xff\0"), "\udcff\0"]),
        (pa.array([ID.bytes]), [ID]),
        (pa.array([ID.bytes], pa.uuid()), [ID, str(ID)]),
        (pa.array([NOON.date()]), [NOON.date(), np.datetime64("2026-05-01")]),
        (pa.array([NOON]), [NOON, pd.Timestamp(NOON).tz_convert("Asia/Tokyo").as_unit("ns")]),
        (
            pa.array([NOON.replace(tzinfo=None)]),
            [
                NOON.replace(tzinfo=None),
                *(np.datetime64("2026-05-01T12:00", unit) for unit in ["ns", "m", "10s"]),
            ],
        ),
    ],
)
def test_each_spelling_of_a_key_finds_its_row(path, stored, same):
    table = table_with_key(path, stored)
    assert [table.get(key, ["n"]) for key in [*same, stored[0]]] == [{"n": 0}] * (len(same) + 1)
    assert table.get_many(stored)["n"].to_pylist() == [0]
    if isinstance(same[-1], np.generic):
        assert table.get_many(np.array(same[-1:]))["n"].to_pylist() == [0]


@pytest.mark.parametrize(
    ("stored", "key", "cause"),
    [
        (1, "1", "a str is not a value of type int64"),
        (1, 1.0, "a float is not a value of type int64"),
        (1, True, "a bool is not"),
        (1, None, "None is not"),
        (1, 2**63, "does not fit"),
        (1, 2**64, "past 64 bits"),
        (1, {"k": 1}, "a dict is not a value"),
        (1, [[1]], "a list or a tuple is given where one value belongs"),
        (1, object(), "type object"),
        (1, np.timedelta64(1, "ns"), "type timedelta64"),
        (1, NOON.date(), "a date is not"),
        ("1", 1, "an int is not a value of type string"),
        ("1", "\ud800", "surrogates"),
        (NOON, NOON.replace(tzinfo=None), "give a datetime with a time zone"),
        (NOON, NOON.date(), "give a datetime with a time zone"),
        (NOON, pd.NaT, "None is not"),
        (NOON, pd.Timestamp(NOON) + pd.Timedelta(1, "ns"), "finer than the microseconds"),
        (NOON.replace(tzinfo=None), NOON, "give a datetime with no time zone"),
        (NOON.replace(tzinfo=None), np.datetime64(1, "ns"), "finer than the microseconds"),
        (NOON.date(), NOON, "is not a value of type date"),
    ],
)
def test_a_key_of_the_wrong_type_is_an_error_and_not_absent(path, stored, key, cause):
    table = table_with_key(path, [stored])
    for read in [table.get, table.scan, lambda key: table.get_many([stored, key])]:
        with pytest.raises(cistern.InvalidError, match=cause):
            read(key)
    assert table.get(stored)["n"] == 0


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ([1, "2"], r'keys\[1\]: column "id": a str'),
        (pa.array([1, None]), r'keys\[1\]: column "id": None'),
        (pa.array(["1"]), "a str is not"),
        (pa.array([1], pa.duration("s")), "duration"),
        (pd.Series([1, None]), "float64"),
        (np.array([1.0]), "a float is not"),
        (np.ma.array([1, 2], mask=[0, 1]), r"keys\[1\]"),
        ("12", "not str"),
        ({"id": [1]}, "not dict"),
        (1, "not int"),
        (np.array(1), "not ndarray"),
        (np.array([1], "timedelta64[ns]"), "timedelta64"),
        (np.array([b"1\0"]), "drops NULs"),
        (pd.Series([1, "a"]), r"keys\[1\]"),
        (pl.Series([ID]), "Object"),
    ],
)
def test_bad_lists_of_keys(users, keys, cause):
    with pytest.raises(cistern.InvalidError, match=cause):
        users.get_many(keys)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (["agee"], "agee"),
        (["age", "age"], "twice"),
        ([1], "list"),
        ({"age"}, "in order"),
    ],
)
def test_bad_columns(users, columns, cause):
    with pytest.raises(cistern.InvalidError, match=cause):
        users.get(1, columns)


def test_results_outlive_a_swap_a_close_and_the_files(users, path):
    rows = users.get_many([1, 2])
    matrix = users.get_matrix([1, 2], ["age"])
    cistern.write(pa.table({"id": [1, 2], "name": ["x", "y"], "age": [0, 0]}), path)
    users.refresh()
    assert users.get_many([1, 2])["age"].to_pylist() == [0, 0]
    users.close()
    cistern.gc(path, retain=dt.timedelta(0))
    gc.collect()
    assert rows["name"].to_pylist() == ["Al", None]
    assert matrix.values.tolist() == [[11], [22]]
