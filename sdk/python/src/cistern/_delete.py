"""Deletes, and the checks that keep one from being wider than was meant."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict, Unpack

from cistern import _engine, _keys, _options, _query
from cistern._errors import InvalidError
from cistern._keys import Key
from cistern._options import Location
from cistern._query import Condition, Query
from cistern._records import Commit, commit_of


class Selection(TypedDict, total=False):
    """The keywords of delete that choose rows, as those of a scan do."""

    prefix: Key
    prefixes: Iterable[Key]
    start: Key
    after: Key
    end: Key
    through: Key
    where: Sequence[Condition]


def delete(
    location: Location,
    *,
    expect: Mapping[str, str] | None = None,
    dry_run: bool = False,
    **selection: Unpack[Selection],
) -> Commit:
    """Deletes the rows that a scan would give. A whole key is a prefix too.

    The commit's written says how many. With no such rows, or in a dry run, it is the current
    commit, marked unchanged. A keyword that is given must narrow the selection: one that is None
    or empty is refused, except that an empty list of prefixes selects nothing.
    """
    if unknown := selection.keys() - Selection.__optional_keys__:
        raise TypeError(f"delete() got an unexpected keyword argument {unknown.pop()!r}")
    if not selection:
        raise InvalidError("say which rows to delete, with a prefix, prefixes, a bound or where")
    for name, value in selection.items():
        _check(name, value)
    prefix = selection.pop("prefix", ())
    prefixes = selection.pop("prefixes", None)
    listed = _query.prefixes_of(prefix, prefixes)
    if prefixes is not None and any(_is_empty(each) for each in listed):
        raise InvalidError("prefixes has an empty one, which would leave no row out")
    queries = _query.encode(Query(**selection), listed)  # type: ignore[misc]
    expected = _options.texts_of("expect", expect)
    options = _options.encode(expect=expected, **_options.flags(dry_run=dry_run))
    _engine.share_environment()
    request = ("delete", queries, _options.url_of(location), options)
    return commit_of(_engine.call(request, _engine.as_json))


def _check(name: str, value: object) -> None:
    if value is None or (name != "prefixes" and _is_empty(value)):
        raise InvalidError(f"{name} is {value!r}, which would leave no row out")
    if name == "prefix" and _keys.is_collection(value) and not isinstance(value, tuple):
        raise InvalidError("a prefix is a value or a tuple: give several of them as prefixes")
    if name in ("start", "after"):
        parts = list(value) if _keys.is_collection(value) else [value]
        if all(isinstance(part, str | bytes) and not part for part in parts):
            raise InvalidError(f"{name} is empty, so it would leave hardly a row out")


def _is_empty(value: object) -> bool:
    return _keys.is_collection(value) and len(value) == 0
