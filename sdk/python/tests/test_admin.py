import datetime as dt

import numpy as np
import pyarrow as pa
import pytest

import cistern

NOTHING = dt.timedelta(0)


def write(location, *ids, **options):
    return cistern.write(pa.table({"id": ids}), location, key="id", **options)


def ids_in(location):
    return [row["id"] for row in cistern.open(location).scan()]


def test_delete(path):
    write(path, *range(10))
    dry = cistern.delete(path, start=5, dry_run=True)
    assert (dry.written, dry.unchanged, dry.version) == (5, True, 1)
    assert cistern.delete(path, prefixes=[]).unchanged
    assert cistern.delete(path, prefix=0).written == 1
    assert cistern.delete(path, prefixes=pa.array([2, 4, 99])).written == 2
    assert cistern.delete(path, after=6, where=[("id", "!=", 8)]).written == 2
    assert ids_in(path) == [1, 3, 5, 6, 8]
    assert cistern.compact(path, full=True).rows == 5
    cistern.verify(path)
    with pytest.raises(cistern.ConflictError):
        cistern.delete(path, prefix=1, expect={"run": "1"})


@pytest.mark.parametrize(
    "selector",
    [
        {},
        {"prefixes": [("a",), ()]},
        {"start": ""},
        {"prefix": None, "where": [("id", "notnull")]},
        {"start": "a", "end": None},
        {"prefixes": ["a", 1]},
        {"start": (b"",)},
        {"prefix": ["a"]},
        {"prefix": "a", "dry_run": None},
        {"prefix": "a", "where": []},
        {"start": "a", "end": []},
        *(
            {name: nothing, "where": [("id", "notnull")]}
            for name, nothing in [
                ("prefixes", None),
                ("prefixes", [[]]),
                ("prefix", ()),
                ("prefix", np.array([])),
            ]
        ),
    ],
)
def test_a_delete_that_could_be_wider_than_was_meant_is_refused(path, selector):
    write(path, "a", "b")
    with pytest.raises(cistern.InvalidError):
        cistern.delete(path, **selector)
    assert ids_in(path) == ["a", "b"]


def test_stage_publish_and_roll_back(path):
    write(path, 1, edition="a")
    staged = write(path, 2, edition="b", publish=False)
    assert staged.version == 0 and staged.write_id in repr(staged)
    assert [commit.write_id for commit in cistern.staged(path)] == [staged.write_id]
    assert ids_in(path) == [1]
    assert cistern.publish(path, staged.write_id).version == 2
    assert cistern.publish(path, staged.write_id).unchanged
    assert cistern.staged(path) == []

    back = cistern.rollback(path, base=2, hold=True)
    assert (back.restored, back.held, ids_in(path)) == (1, True, [1])
    with pytest.raises(cistern.ConflictError):  # as when a task is retried
        cistern.rollback(path, base=2)
    with pytest.raises(cistern.RefusedError, match="cistern.release"):
        write(path, 3)
    assert not cistern.release(path).held
    assert cistern.rollback(path, "edition=b", base="edition=a").restored == 2
    assert cistern.hold(path).held
    operations = [commit.operation for commit in cistern.history(path)]
    assert operations == ["hold", "rollback", "release", "rollback", "rebuild", "rebuild"]


def test_discard_newer(path):
    write(path, 1)
    staged = write(path, 2, publish=False)
    write(path, 3)
    write(path, 4)
    for options in [{}, {"discard_newer": True, "base": 2}]:
        with pytest.raises(cistern.ConflictError):
            cistern.publish(path, staged.write_id, **options)
    cistern.publish(path, staged.write_id, discard_newer=True, base=3)
    assert ids_in(path) == [2]


@pytest.mark.parametrize("version", [0, "0", "", "edition=", "latest"])
def test_a_bad_version_is_not_taken_for_the_default(path, version):
    write(path, 1)
    write(path, 2)
    for options in [{"version": version}, {"base": version}]:
        with pytest.raises(cistern.InvalidError):
            cistern.rollback(path, **options)
    with pytest.raises((cistern.InvalidError, cistern.NoVersionError)):
        cistern.open(path, version=version)


def test_gc(path):
    write(path, 1)
    write(path, 2)
    assert cistern.gc(path)[0].deleted == []
    for retain in [7, -dt.timedelta(days=1)]:
        with pytest.raises(cistern.InvalidError):
            cistern.gc(path, retain=retain)
    [dry] = cistern.gc(path, retain=NOTHING, dry_run=True)
    assert dry.commit is None and all((path / name).exists() for name in dry.deleted)
    [done] = cistern.gc(path, retain=NOTHING)
    assert done.commit.operation == "collect" and done.expired > 0
    assert dry.deleted and not any((path / name).exists() for name in dry.deleted)
    with pytest.raises(cistern.NoVersionError):
        cistern.open(path, version=1)


def test_gc_of_a_group(path):
    for edition in "ab":
        write(path / "nodes", 1, edition=edition)
    write(path / "edges", 1, edition="a")
    with pytest.raises(cistern.NeedsGroupError):
        cistern.gc(path / "nodes", retain=NOTHING)
    nodes, _ = cistern.gc(path / "nodes", path / "edges", retain=NOTHING)
    assert (nodes.kept_for_group, nodes.oldest_version) == (1, 1)
    assert cistern.gc(path / "nodes", retain=NOTHING, no_group=True)[0].oldest_version > 1


@pytest.mark.parametrize("verb", [cistern.open, cistern.history, cistern.gc, cistern.rollback])
def test_no_table(path, verb):
    with pytest.raises(cistern.NoTableError, match=str(path)):
        verb(path)
