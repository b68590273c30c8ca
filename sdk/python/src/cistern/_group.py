"""Tables that move together."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar, Unpack

from cistern import _engine, _opening, _options, _records
from cistern._closing import Closing
from cistern._errors import ClosedError, InvalidError
from cistern._opening import OpenOptions
from cistern._options import Location
from cistern._table import Snapshot, Table

Member = TypeVar("Member", Table, Snapshot)
T = TypeVar("T")


class _Members(Mapping[str, Member], Closing):
    def __init__(self, kind: type[Member], handle: _engine.Handle, urls: dict[str, str]) -> None:
        self._handle = handle
        self._urls = urls
        self._members: dict[str, Member] = {
            name: kind(handle, url, at) for at, (name, url) in enumerate(urls.items())
        }

    def __getitem__(self, name: str) -> Member:
        return self._members[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def close(self) -> None:
        """Closes every table."""
        self._handle.close()

    def __repr__(self) -> str:
        state = ": closed" if self._handle.closed else ""
        return f"<cistern.{type(self).__name__} of {', '.join(self)}{state}>"


class GroupSnapshot(_Members[Snapshot]):
    """One edition of each of a group's tables, by name."""

    def __init__(self, handle: _engine.Handle, urls: dict[str, str], edition: str) -> None:
        super().__init__(Snapshot, handle, urls)
        self.edition = edition


class Group(_Members[Table]):
    """Tables, by name, that serve the newest edition that they have all published."""

    def _call(self, request: tuple[object, ...], decode: Callable[[_engine.Reply], T]) -> T:
        try:
            return _engine.call((*request, self._handle.number, 0), decode)
        except ClosedError:
            raise ClosedError(f"the group of {', '.join(self)} is closed") from None

    def snapshot(self) -> GroupSnapshot:
        """Holds the edition being served. Without one, two reads may fall either side of a move."""
        handle = _engine.Handle()
        edition = self._call(("snapshot", handle.number, "", True), _engine.as_bytes)
        return GroupSnapshot(handle, self._urls, edition.decode())

    def refresh(self) -> None:
        """Moves to the edition that the tables agree on now, once all of it is warm."""
        self._call(("refresh",), _engine.ignore)

    def status(self) -> _records.GroupStatus:
        return _records.group_status_of(self._call(("status",), _engine.as_json), list(self))


def open_group(tables: Mapping[str, Location], **options: Unpack[OpenOptions]) -> Group:
    """Opens tables by names of your choice. Every reader should list them in the same order."""
    if not isinstance(tables, Mapping):
        raise InvalidError("a group is a dict from each table's name to its location")
    urls = {name: _options.url_of(location) for name, location in tables.items()}
    return Group(Table, _opening.open_tables(list(urls.values()), list(urls), **options), urls)
