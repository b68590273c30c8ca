"""Checks and spells the arguments that several calls share."""

import json
import math
import os
import re
import sys
from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from typing import TypeAlias

import numpy as np

from cistern._errors import InvalidError

Location: TypeAlias = str | os.PathLike[str]
"""A directory, an s3:// or file:// URL or, to read, a server's http(s)://HOST/tables/NAME."""

Size: TypeAlias = int | str
"""Bytes, or a size such as "256MiB"."""

Version: TypeAlias = int | str
"""A version's number, "edition=NAME" or a staged write's id."""

# A scheme has two letters or more: one is a Windows drive.
_URL_START = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")


def url_of(location: Location) -> str:
    """Makes a path absolute, so that a change of directory does not change the table."""
    text = os.fspath(location)
    if not text or _URL_START.match(text):
        return text
    return os.path.join(os.getcwd(), os.path.expanduser(text))


def folder_of(location: Location | None) -> str | None:
    return None if location is None else url_of(location)


def text_of(value: Size | Version | None) -> str | None:
    if value == "":  # as from a variable that is unset; the engine would take it for none
        raise InvalidError("a size or a version is the empty string")
    return None if value is None else str(value)


def names_of(names: str | Iterable[str] | None) -> list[str] | None:
    if names is None or isinstance(names, list):
        return names
    if isinstance(names, AbstractSet) or not isinstance(names, Iterable):
        raise InvalidError(f"columns are a list of names, in order, and not {names!r}")
    return [names] if isinstance(names, str) else list(names)


def seconds_of(name: str, seconds: float | None, *, if_none: float) -> float:
    if seconds is None:
        return if_none
    if not isinstance(seconds, int | float) or not 0 < seconds < math.inf:
        raise InvalidError(f"{name} is {seconds}, but must be positive seconds, or None")
    return seconds


def flags(**given: object) -> dict[str, bool]:
    """Refuses None, which the engine would take for false: append=None would replace a table."""
    for name, value in given.items():
        if not isinstance(value, bool | np.bool_):
            raise InvalidError(f"{name} is {value!r}, but must be True or False")
    return {name: bool(value) for name, value in given.items()}


def texts_of(name: str, texts: Mapping[str, str] | None) -> dict[str, str]:
    for key, value in (texts or {}).items():
        if not isinstance(key, str) or not isinstance(value, str):
            raise InvalidError(f"{name} has {key!r}: {value!r}, but both must be a str")
    return dict(texts or {})


def count_of(name: str, count: int) -> int:
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 0:
        raise InvalidError(f"{name} is {count!r}, but must be an int that is not negative")
    return min(int(count), sys.maxsize)


def encode(**options: object) -> bytes:
    try:
        return json.dumps(options, ensure_ascii=False, default=_plain).encode()
    except (TypeError, UnicodeEncodeError) as error:
        raise InvalidError(f"an option is not allowed: {error}") from None


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"it has the type {type(value).__name__}")
