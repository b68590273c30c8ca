"""What a scan or a delete selects."""

import dataclasses
import operator
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from cistern import _keys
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
    limit = limit_of(query.limit)
    if limit == 0:
        return []
    where = [_condition(condition) for condition in query.where]
    bounds = (query.start, query.after, query.end, query.through)
    rest = (*bounds, where, bool(query.reverse), limit or 0)
    return [(prefix, *rest) for prefix in prefixes]


def prefixes_of(prefix: Key, prefixes: Iterable[Key] | None) -> list[Key]:
    if prefixes is None:
        return [prefix]
    if _is_given(prefix):
        raise InvalidError("there is both a prefix and prefixes: give one")
    if hasattr(prefixes, "columns") or hasattr(prefixes, "column_names"):
        raise InvalidError("prefixes cannot be a frame: give its rows as tuples, or one column")
    return _keys.listed("prefixes", prefixes)


def limit_of(limit: int | None) -> int | None:
    if limit is not None and operator.index(limit) < 0:
        raise InvalidError(f"a limit of {limit} is negative")
    return limit


def _is_given(key: Key) -> bool:
    return not isinstance(key, tuple | list) or len(key) > 0


def _condition(condition: Condition) -> tuple[object, ...]:
    match condition:
        case [str(column), "null" | "notnull" as op]:
            return column, op
        case [str(column), "in", Iterable() as values] if not isinstance(values, str | bytes):
            return column, "in", list(values)
        case [str(column), str(op), value] if op != "in":
            return column, "=" if op == "==" else op, value
    raise InvalidError(
        f"where has {condition!r}, but is a list of conditions such as "
        "('age', '>', 30), ('city', 'in', ['Oslo']) or ('city', 'null')"
    )
