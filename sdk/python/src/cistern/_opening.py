"""The options of tables and groups."""

from collections.abc import Sequence
from typing import TypedDict

from cistern import _engine, _options
from cistern._options import Location, Size, Version


class Cache:
    """Memory that tables share. It is taken only as it fills."""

    def __init__(self, size: Size) -> None:
        self._size = size
        self._handle = _engine.Handle()
        options = _options.encode(size=str(size))
        _engine.call(("cache", self._handle.number, options), _engine.ignore)

    def __repr__(self) -> str:
        return f"cistern.Cache({self._size!r})"


class OpenOptions(TypedDict, total=False):
    """The keywords of open and open_group."""

    version: Version | None
    """Stays at that version. By default the table follows new ones."""
    cache: Size | Cache | None
    """Memory for what cannot be mapped: 64 MiB by default, and none for a server's table."""
    cache_dir: Location | None
    """Keeps blocks on a local disk, for this process and the next."""
    cache_dir_size: Size | None
    """10 GiB by default."""
    redis: str | None
    """The redis:// or rediss:// URL of a cache that processes share."""
    mirror_dir: Location | None
    """Copies the table's files there in the background, and maps each as it arrives."""
    poll: float | None
    """Seconds between looks for a new version: 1 by default. With None, only refresh looks."""
    warm: float | None
    """The most seconds that a new version has to load the hot keys: 10 by default."""
    timeout: float | None
    """The most seconds for a get, or for a scan's next batch."""
    token: str | None
    """A server's read token."""
    servers: Sequence[str]
    """More servers that have the table, each as http(s)://HOST."""


def open_tables(
    urls: list[str],
    names: list[str],
    *,
    version: Version | None = None,
    cache: Size | Cache | None = None,
    cache_dir: Location | None = None,
    cache_dir_size: Size | None = None,
    redis: str | None = None,
    mirror_dir: Location | None = None,
    poll: float | None = 1,
    warm: float | None = 10,
    timeout: float | None = None,
    token: str | None = None,
    servers: Sequence[str] = (),
) -> _engine.Handle:
    if cache is not None and not isinstance(cache, Cache):
        cache = Cache(cache)
    options = _options.encode(
        version=_options.text_of(version),
        cache=cache._handle.number if cache else None,
        cache_dir=_options.folder_of(cache_dir),
        cache_dir_size=_options.text_of(cache_dir_size),
        redis=redis,
        mirror_dir=_options.folder_of(mirror_dir),
        poll=_options.seconds_of("poll", poll, if_none=-1),
        warm=_options.seconds_of("warm", warm, if_none=-1),
        timeout=_options.seconds_of("timeout", timeout, if_none=0),
        token=token,
        servers=_options.names_of(servers),
    )
    handle = _engine.Handle()
    _engine.share_environment()
    _engine.call(("open", handle.number, urls, names, options), _engine.ignore)
    return handle
