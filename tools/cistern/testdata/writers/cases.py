"""Records files that a tool wrote, with what `cistern build` must make of each.

Every script here writes into the directory that it is given, and prints a case a line, as JSON.
"""

import base64
import datetime as dt
import decimal
import json
import math
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path

DIRECTORY = Path(sys.argv[1])


class Pairs(list):
    """A map, as its keys and values in order."""


def record(
    path: Path,
    rows: Sequence[dict] | None,
    refusal: str = "",
    flags: Sequence[str] = (),
) -> None:
    """Prints a case.

    With a refusal, a plain build must fail and say so. With rows, which are what the tool itself
    reads back, a build with the flags must give them.
    """
    case = {"path": str(path), "refusal": refusal, "flags": list(flags), "rows": spell(rows)}
    print(json.dumps(case), flush=True)


def spell(value: object) -> object:
    """Returns a value as `cistern scan` prints it."""
    match value:
        case None | bool() | int() | str():
            return value
        case float() if math.isnan(value):
            return "NaN"
        case float() if math.isinf(value):
            return "Infinity" if value > 0 else "-Infinity"
        case float():
            return value
        case decimal.Decimal():
            return format(value, "f")
        case bytes() | bytearray():
            return base64.b64encode(value).decode()
        case uuid.UUID():
            return str(value)
        case dt.datetime() if value.tzinfo:
            return spell(value.astimezone(dt.timezone.utc).replace(tzinfo=None)) + "Z"
        case dt.datetime() | dt.time():
            return trimmed(value.isoformat(timespec="microseconds"))
        case dt.date():
            return value.isoformat()
        case dt.timedelta():
            seconds = decimal.Decimal(value // dt.timedelta(microseconds=1)).scaleb(-6)
            return f"{'-' if seconds < 0 else ''}PT{trimmed(format(abs(seconds), '.6f'))}S"
        case dict():
            return {name: spell(part) for name, part in value.items()}
        case Pairs() if all(isinstance(key, str) for key, _ in value):
            return spell(dict(value))
        case Pairs():
            return [{"key": spell(key), "value": spell(part)} for key, part in value]
        case list() if value and isinstance(value[0], tuple):  # as pyarrow gives a map
            return spell(Pairs(value))
        case list():
            return [spell(element) for element in value]
    raise TypeError(f"cannot spell {value!r}")


def trimmed(fraction: str) -> str:
    """Drops the zeros that end a fraction, and the point if nothing is left after it."""
    return fraction.rstrip("0").removesuffix(".")
