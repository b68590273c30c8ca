"""The job's input: a row for each order, with user_id as text, day and cents."""

import argparse
import datetime as dt
from pathlib import Path

import numpy as np
import polars as pl


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--orders", type=Path, help="a Parquet or CSV file; by default, made up")
    for flag, column in [("--user", "user_id"), ("--time", "time"), ("--amount", "amount")]:
        parser.add_argument(flag, default=column, metavar="COLUMN", help=f"by default, {column}")


def load(flags: argparse.Namespace) -> pl.DataFrame:
    if flags.orders is None:
        return _made_up()
    try:
        return _read(flags.orders, flags.user, flags.time, flags.amount)
    except (OSError, ValueError, pl.exceptions.PolarsError) as error:
        raise ValueError(f"{flags.orders}: {error}") from error


def last_day(orders: pl.DataFrame) -> dt.date:
    day: dt.date = orders.select(pl.col("day").max()).item()
    return day


def _made_up(count: int = 300_000, users: int = 50_000, days: int = 120) -> pl.DataFrame:
    random = np.random.default_rng(1)
    return pl.DataFrame(
        {
            "user_id": random.integers(users, size=count).astype(str),
            "day": np.datetime64("2026-01-01") + random.integers(days, size=count),
            "cents": random.integers(100, 10_000, size=count),
        }
    )


def _read(path: Path, user: str, time: str, amount: str) -> pl.DataFrame:
    if path.suffix.lower() == ".parquet":
        given = pl.read_parquet(path, glob=False)
    else:  # as text, so that the users 007 and 7 stay apart
        given = pl.read_csv(path, infer_schema=False, glob=False)
    for name in (user, time, amount):
        if name not in given.columns:
            raise ValueError(f"it has no column {name!r}, only {given.columns}")
    if given.is_empty():
        raise ValueError("it has no rows")
    if given[user].dtype.is_float():
        raise ValueError(f"the column {user!r} has floats, so its ids may have been rounded")

    date = pl.col(time).cast(pl.String).str.extract(r"^(\d{4}-\d\d-\d\d)")
    cents = (pl.col(amount).cast(pl.Float64, strict=False) * 100).round()
    orders = given.select(
        user_id=pl.col(user).cast(pl.String).replace("", None),
        day=date.str.to_date("%Y-%m-%d", strict=False),
        cents=cents.cast(pl.Int64, strict=False),
    )
    needs = [(user, "an id"), (time, "a date that starts YYYY-MM-DD"), (amount, "an amount")]
    for converted, (name, need) in zip(orders, needs, strict=True):
        if converted.has_nulls():
            at = converted.is_null().arg_true()[0]
            raise ValueError(f"row {at + 1}, column {name!r}: {given[at, name]!r} is not {need}")
    return orders
