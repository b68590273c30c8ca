"""Changes to a table other than writes and deletes, and its history."""

import datetime as dt
from typing import Any

from cistern import _engine, _options
from cistern._errors import InvalidError
from cistern._options import Location, Size, Version
from cistern._progress import Progress
from cistern._records import Collection, Commit, collection_of, commit_of


def _call(*request: object, bar: Progress | None = None) -> Any:  # noqa: ANN401 - it is JSON
    _engine.share_environment()
    show = bar.of_engine("merging", "merging") if bar else None
    return _engine.call(request, _engine.as_json, show_progress=show)


def publish(
    location: Location,
    write_id: str,
    *,
    force: bool = False,
    discard_newer: bool = False,
    base: int | None = None,
) -> Commit:
    """Commits a staged write. Doing so twice changes nothing.

    force passes the guards. discard_newer drops the changes of rows since the write began, but
    with a base, it is refused if there are any since that version.
    """
    options = _options.encode(
        write_id=write_id,
        base=_number(base),
        **_options.flags(force=force, discard_newer=discard_newer),
    )
    return commit_of(_call("publish", _options.url_of(location), options))


def rollback(
    location: Location,
    version: Version | None = None,
    *,
    base: Version | None = None,
    hold: bool = False,
) -> Commit:
    """Serves an earlier version's rows again: by default, those before the current ones.

    With a base, it conflicts if the rows have changed since that version, so a task that is
    retried cannot go back twice. hold also holds the table, in the same commit.
    """
    options = _options.encode(
        version=_committed(version), base=_committed(base), **_options.flags(hold=hold)
    )
    return commit_of(_call("rollback", _options.url_of(location), options))


def _number(version: int | None) -> int | None:
    if version is not None and version < 1:  # the engine would take 0 for none
        raise InvalidError(f"there is no version {version}: the first is 1")
    return version


def _committed(version: Version | None) -> dict[str, object] | None:
    if not isinstance(version, str):
        return {"number": _number(version)}
    if version.isdecimal():
        return {"number": _number(int(version))}
    kind, _, edition = version.partition("=")
    if kind != "edition" or not edition:
        raise InvalidError(f"the version {version!r} is not a number or edition=NAME")
    return {"edition": edition}


def hold(location: Location) -> Commit:
    """Freezes the table: only a rollback may change its rows, and nothing expires."""
    return commit_of(_call("hold", _options.url_of(location), _options.encode(held=True)))


def release(location: Location) -> Commit:
    """Ends a hold."""
    return commit_of(_call("hold", _options.url_of(location), _options.encode(held=False)))


def history(location: Location) -> list[Commit]:
    """Returns the retained versions, newest first."""
    return [commit_of(c) for c in _call("history", _options.url_of(location), b"{}")]


def staged(location: Location) -> list[Commit]:
    """Returns the writes that are complete, but not published."""
    return [commit_of(c) for c in _call("staged", _options.url_of(location), b"{}") or []]


def compact(
    location: Location,
    *,
    full: bool = False,
    memory: Size | None = None,
    temp_dir: Location | None = None,
    progress: bool | None = None,
) -> Commit:
    """Merges the newest layers into one or, with full, all of them."""
    options = _options.encode(
        **_options.flags(full=full),
        memory=_options.text_of(memory),
        temp_dir=_options.folder_of(temp_dir),
    )
    with Progress(progress) as bar:
        return commit_of(_call("compact", _options.url_of(location), options, bar=bar))


def verify(location: Location, version: Version | None = None) -> None:
    """Checks every byte of a version, and raises CorruptError if one is wrong."""
    _call("verify", _options.url_of(location), _options.encode(version=_options.text_of(version)))


def gc(
    location: Location,
    *others: Location,
    retain: dt.timedelta = dt.timedelta(days=7),
    dry_run: bool = False,
    no_group: bool = False,
) -> list[Collection]:
    """Deletes the versions and writes that are past the retention, and says what for each table.

    Give all the tables of a group at once. Make retain longer than any write, and than any reader
    stays on one version. no_group says that no reader serves a table with editions in a group.
    """
    if not isinstance(retain, dt.timedelta):
        raise InvalidError(f"retain is {retain!r}, which has no unit: give a datetime.timedelta")
    urls = [_options.url_of(table) for table in (location, *others)]
    options = _options.encode(
        retain=retain.total_seconds(), **_options.flags(dry_run=dry_run, no_group=no_group)
    )
    return [collection_of(result) for result in _call("gc", urls, options)]
