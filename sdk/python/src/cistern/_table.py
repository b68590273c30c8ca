"""Open tables, and their snapshots."""

from typing import Unpack

from cistern import _engine, _opening, _options, _records
from cistern._opening import OpenOptions
from cistern._options import Location, Version
from cistern._reader import Reader


class Snapshot(Reader):
    """One version of a table, for reads that must agree with each other."""


class Table(Reader):
    """An open table. It moves to each new version by itself, between calls."""

    def snapshot(self, version: Version | None = None) -> Snapshot:
        """Holds the version being served, or any other. It shares the table's caches."""
        handle = _engine.Handle()
        request = ("snapshot", handle.number, _options.text_of(version) or "", False)
        self._call((*request, *self._address), _engine.ignore)
        return Snapshot(handle, self._url)

    def refresh(self) -> None:
        """Moves to the latest version now, once that is warm. A group's table moves its group."""
        self._call(("refresh", *self._address), _engine.ignore)

    def stats(self) -> _records.Stats:
        return _records.stats_of(self._call(("stats", *self._address), _engine.as_json))


def open(location: Location, **options: Unpack[OpenOptions]) -> Table:
    """Opens the table in a directory, on S3 or on a server. OpenOptions has the options."""
    url = _options.url_of(location)
    return Table(_opening.open_tables([url], [], **options), url)
