"""What a scan or a delete selects."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from cistern import _keys, _options
from cistern._errors import InvalidError
from cistern._keys import Key

Condition: TypeAlias = tuple[str, str, object] | tuple[str, str]
"""A column, one of = != < <= > >= in, and a value; or a column and "null" or "notnull"."""


@dataclasses.dataclass(frozen=True, slots=True)
class Query:
    """Selects rows. With no arguments it selects all, in key order.

    The prefix has the first key columns. The bounds are on those that follow: start and through
    are included, after and end are not. Each is a value or a tuple. The limit is the most rows,
    of those that meet every condition.
    """

    prefix: Key = ()
    _: dataclasses.KW_ONLY
    start: Key = ()
    after: Key = ()
    end: Key = ()
    through: Key = ()
    where: Sequence[Condition] = ()
    reverse: bool = False
    limit: int | None = None


def encode(query: Query, prefixes: Iterable[Key]) -> list[object]:
    """Returns a query for each prefix, as engine/internal/bridge/query.go reads them."""
    if _is_given(query.start) and _is_given(query.after):
        raise InvalidError("there is both a start and an after: give one lower bound")
    if _is_given(query.end) and _is_given(query.through):
        raise InvalidError("there is both an end and a through: give one upper bound")
    limit = None if query.limit is None else _options.count_of("the limit", query.limit)
    if limit == 0:
        return []
    if not isinstance(query.where, list | tuple):
        raise _bad_condition(query.where)
    where = [_condition(condition) for condition in query.where]
    bounds = (query.start, query.after, query.end, query.through)
    rest = (*bounds, where, bool(query.reverse), limit or 0)
    return [(prefix, *rest) for prefix in prefixes]


def prefixes_of(prefix: Key, prefixes: Iterable[Key] | None) -> list[Key]:
    if prefixes is None:
        return [prefix]
    if _is_given(prefix):
        raise InvalidError("there is both a prefix and prefixes: give one")
    return _keys.listed("prefixes", prefixes)


def _is_given(key: Key) -> bool:
    return not isinstance(key, tuple | list) or len(key) > 0


def _condition(condition: Condition) -> tuple[object, ...]:
    match condition:
        case [str(column), "null" | "notnull" as op]:
            return column, op
        case [str(column), "in", values]:
            return column, "in", _keys.listed(f"the values of {column!r}", values)
        case [str(column), "=" | "!=" | "<" | "<=" | ">" | ">=" as op, value]:
            return column, op, value
        case [str(column), "==", value]:
            return column, "=", value
    raise _bad_condition(condition)


def _bad_condition(given: object) -> InvalidError:
    return InvalidError(
        f"where has {given!r}, but is a list of conditions: (column, op, value) with one of "
        "= != < <= > >= in, or (column, 'null') or (column, 'notnull')"
    )
