"""The daily job: computes each user's features from all orders so far, and publishes them."""

import argparse
import datetime as dt
import secrets
import sys

import polars as pl

import cistern
import orders


def features_of(all_orders: pl.DataFrame, day: dt.date) -> pl.DataFrame:
    """No feature is counted from today, so a user's row changes only with a new order."""
    counts = [pl.col("weekdays").list.count_matches(weekday) for weekday in range(1, 8)]
    return (
        all_orders.filter(pl.col("day") <= day)
        .group_by("user_id")
        .agg(
            orders=pl.len(),
            spent=pl.col("cents").sum() / 100,
            last_day=pl.col("day").max().dt.epoch("d"),
            weekdays=pl.col("day").dt.weekday(),
        )
        .with_columns(weekdays=pl.concat_list(count / pl.col("orders") for count in counts))
    )


def publish(features: pl.DataFrame, table: str, day: dt.date) -> cistern.Commit:
    return cistern.write(
        features,
        table,
        key="user_id",
        incremental=True,
        edition=f"{day}-{secrets.token_hex(4)}",  # a day may be run twice, and each needs a name
        metadata={"day": str(day)},
    )


def run(all_orders: pl.DataFrame, table: str, day: dt.date, retain: dt.timedelta) -> cistern.Commit:
    features = features_of(all_orders, day)
    if features.is_empty():
        raise ValueError(f"there are no orders up to {day}")
    commit = publish(features, table, day)
    # The table has editions, but no reader serves it together with another.
    [collection] = cistern.gc(table, retain=retain, no_group=True)

    print(f"Published {len(features)} users as version {commit.version}, edition {commit.edition}.")
    if (found := commit.incremental) and found.compared:
        print(f"  {found.added} are new and {found.changed} changed: {found.bytes} bytes written.")
    if collection.expired:
        print(f"  {collection.expired} old versions expired: {collection.bytes} bytes deleted.")
    return commit


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="a directory or an s3:// URL")
    parser.add_argument("--day", type=dt.date.fromisoformat, help="by default, the last order's")
    parser.add_argument("--retain-days", type=float, default=7, help="how long old versions stay")
    orders.add_flags(parser)
    flags = parser.parse_args(arguments)
    try:
        all_orders = orders.load(flags)
        day = flags.day or orders.last_day(all_orders)
        run(all_orders, flags.table, day, dt.timedelta(days=flags.retain_days))
    except (cistern.Error, ValueError) as error:
        sys.exit(f"job: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
