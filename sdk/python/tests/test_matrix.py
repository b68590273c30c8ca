import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import cistern

NAN = np.nan


@pytest.fixture
def features(path):
    frame = pa.table(
        {
            "id": [1, 2, 3],
            "score": pa.array([0.1, None, 3.0], pa.float64()),
            "paid": [True, False, None],
            "count": pa.array([2**64 - 1, 0, 7], pa.uint64()),
            "embedding": pa.array([None, [1, 2], [3, None]], pa.list_(pa.float32())),
            "ragged": [[1], [2, 3], []],
            "empty": pa.nulls(3, pa.list_(pa.float32())),
            "name": ["a", "b", "c"],
        }
    )
    cistern.write(frame, path, key="id")
    return cistern.open(path, poll=None)


def test_an_absent_key_or_a_null_keeps_its_place(features):
    values, found = features.get_matrix([3, 9, 1, 2], ["embedding", "score", "paid", "count"])
    wanted = [[3, NAN, 3, NAN, 7], [NAN] * 5, [NAN, NAN, 0.1, 1, 2.0**64], [1, 2, NAN, 0, 0]]
    assert_array_equal(values, np.array(wanted, np.float32), strict=True)
    assert_array_equal(found, [True, False, True, True], strict=True)
    assert values.flags.owndata and values.flags.writeable and values.flags.c_contiguous


def test_fill_and_dtype(features):
    values, _ = features.get_matrix([1, 9], ["score", "embedding"], fill=-1, dtype="float64")
    assert_array_equal(values, np.array([[0.1, -1, -1], [-1, -1, -1]]), strict=True)


@pytest.mark.parametrize("keys", [[], [9], [1]])
def test_the_width_does_not_depend_on_the_keys(features, keys):
    assert features.get_matrix(keys, ["score", "embedding"]).values.shape == (len(keys), 3)
    assert features.get_matrix(keys, ["empty"], lengths={"empty": 4}).values.shape == (len(keys), 4)


def test_the_width_follows_the_version_unless_it_is_given(path):
    def write(*embedding):
        cistern.write(pa.table({"id": [1], "e": [embedding]}), path, key="id")

    write(1.0)
    table = cistern.open(path, poll=None)
    before = table.snapshot()
    assert table.get_matrix([1], ["e"]).values.tolist() == [[1]]
    write(2.0, 3.0)
    table.refresh()
    assert table.get_matrix([1], ["e"]).values.tolist() == [[2, 3]]
    assert before.get_matrix([1], ["e"]).values.tolist() == [[1]]
    with pytest.raises(cistern.InvalidError, match="a list of 2, but the matrix has 1"):
        table.get_matrix([1], ["e"], lengths={"e": 1})


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        (["ragged"], {}, r'keys\[1\]: column "ragged" has a list of 2'),
        (["ragged"], {"lengths": {"ragged": 2}}, r"keys\[0\].* a list of 1"),
        (["empty"], {}, "give it in lengths"),
        (["name"], {}, '"name" is a string'),
        (["score"], {"lengths": {"score": 1}}, "not a list"),
        (["empty"], {"lengths": {"empty": -1}}, "a length is -1"),
        (["score"], {"dtype": int}, "float32 or float64"),
    ],
)
def test_refusals(features, columns, options, cause):
    with pytest.raises(cistern.InvalidError, match=cause):
        features.get_matrix([1, 2], columns, **options)


def test_a_matrix_past_the_limit_is_refused_before_it_is_made(features):
    with pytest.raises(cistern.InvalidError, match="limit of 4 GiB"):
        features.get_matrix(range(2000), ["empty"], lengths={"empty": 1 << 20})


def test_nulls_are_not_mistaken_for_a_shorter_list(path):
    # Five nulls take as many bytes as one float.
    lists = pa.array([[1.0], [None] * 5], pa.list_(pa.float32()))
    cistern.write(pa.table({"id": [1, 2], "e": lists}), path, key="id")
    with pytest.raises(cistern.InvalidError, match="a list of 5"):
        cistern.open(path).get_matrix([2], ["e"])


@pytest.mark.parametrize("stored", [pa.float32(), pa.float64(), pa.int16()])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_null_anywhere_in_a_list_of_any_type(path, stored, dtype):
    lists = [[None if at == null else at for at in range(19)] for null in range(20)]
    cistern.write(
        pa.table({"id": range(20), "e": pa.array(lists, pa.list_(stored))}), path, key="id"
    )
    table = cistern.open(path)
    values, _ = table.get_matrix(range(20), ["e"], dtype=dtype)
    assert_array_equal(values, np.array(lists, dtype), strict=True)
    assert table.get_many(range(20))["e"].to_pylist() == lists


@pytest.mark.parametrize("nullable", [False, True])
def test_more_keys_than_are_read_at_a_time(path, nullable):
    random = np.random.default_rng(1)
    stored = random.random((5000, 256), np.float32)
    kind = pa.list_(pa.field("item", pa.float32(), nullable), 256)
    lists = pa.FixedSizeListArray.from_arrays(stored.ravel(), type=kind)
    cistern.write(pa.table({"id": np.arange(5000), "e": lists}), path, key="id")
    table = cistern.open(path)
    keys = random.integers(0, 6000, 20_000)
    values, found = table.get_matrix(keys, ["e"])
    assert_array_equal(found, keys < 5000)
    assert_array_equal(values[found], stored[keys[found]])
    assert np.isnan(values[~found]).all()
    rows = table.get_many(keys)
    assert rows["id"].num_chunks > 1
    assert rows["id"].to_pylist() == [key if key < 5000 else None for key in keys]
