"""Streams activities from Kafka into a table of the microtiles that they were in, and when.

A message is one whole activity: {"id": "run-7", "points": [[unix_ms, longitude, latitude], ...]}.
So each row comes from one message, and neither a repeat nor the end of a batch can change it.
"""

import argparse
import json
import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

# grid.go reads what these describe.
ZOOM = 16
SIDE = 8  # a tile is this many microtiles wide and high
STEP_MS = 30_000
WORLD = SIDE << ZOOM

WEEK_MS = 7 * 86_400_000
MONDAY, MONDAY_MS = date(1970, 1, 5), 4 * 86_400_000
FIRST_MS, END_MS = -62_135_596_800_000, 253_402_300_800_000  # the years 1 to 9999
MAX_LATITUDE = 85.05  # where the web's maps end
MAX_GAP_MS = 120_000  # across a longer silence, the way is unknown

ROWS = "array<struct<tile: long, week: date, offset: int, activity_id: string, microtiles: long>>"
Row = tuple[int, date, int, str, int]


class Position(NamedTuple):
    """A time, and a place in microtiles from the north-west corner of the Web Mercator map."""

    ms: int
    x: float
    y: float


def project(point: object) -> Position:
    match point:
        case [int(ms), int(lon) | float(lon), int(lat) | float(lat)] if (
            FIRST_MS <= ms < END_MS and abs(lon) <= 180 and abs(lat) <= MAX_LATITUDE
        ):
            north = math.asinh(math.tan(math.radians(lat))) / math.tau
            return Position(ms, (0.5 + lon / 360) * WORLD, (0.5 - north) * WORLD)
    raise ValueError(f"{point!r:.80} is not [Unix milliseconds, longitude, latitude] on the map")


def follow(points: list[Position]) -> Iterator[Position]:
    """Yields the points, and the place at each whole second on the straight lines between them."""
    yield from points
    for a, b in pairwise(sorted(points)):
        if b.ms - a.ms > MAX_GAP_MS:
            continue
        east = math.remainder(b.x - a.x, WORLD)  # the short way round the world
        for ms in range((a.ms // 1000 + 1) * 1000, b.ms, 1000):
            part = (ms - a.ms) / (b.ms - a.ms)
            yield Position(ms, a.x + east * part, a.y + (b.y - a.y) * part)


def quadkey(x: int, y: int) -> int:
    return sum((x >> i & 1) << 2 * i | (y >> i & 1) << 2 * i + 1 for i in range(ZOOM))


def rows_of(activity: object) -> Iterator[Row]:
    match activity:
        case {"id": str(activity_id), "points": list(points)} if activity_id:
            masks: dict[tuple[int, int, int], int] = defaultdict(int)
        case _:
            raise ValueError('it needs an "id" that is text, and a list of "points"')
    for ms, x, y in follow([project(point) for point in points]):
        tile_x, column = divmod(math.floor(x) % WORLD, SIDE)
        tile_y, row = divmod(math.floor(y), SIDE)
        masks[tile_x, tile_y, ms - ms % STEP_MS] |= 1 << (row * SIDE + column)
    for (tile_x, tile_y, ms), mask in masks.items():
        weeks, offset_ms = divmod(ms - MONDAY_MS, WEEK_MS)
        week = MONDAY + timedelta(weeks=weeks)
        signed = mask - (mask >> 63 << 64)  # Spark has no unsigned integers
        yield quadkey(tile_x, tile_y), week, offset_ms // 1000, activity_id, signed


def read_message(value: bytes | None, topic: str, partition: int, offset: int) -> list[Row]:
    try:
        return list(rows_of(json.loads(value or b"null")))
    except ValueError as cause:
        place = f"topic {topic}, partition {partition}, offset {offset}"
        raise ValueError(f"the message at {place} is not an activity: {cause}") from None


def tile_rows(messages: DataFrame) -> DataFrame:
    rows = F.udf(read_message, ROWS, useArrow=False)("value", "topic", "partition", "offset")
    return messages.select(F.inline(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kafka", required=True, help="brokers, as HOST:PORT,HOST:PORT")
    parser.add_argument("--topic", required=True)
    parser.add_argument("--table", required=True, help="a directory or an s3a:// URL")
    parser.add_argument("--checkpoint", required=True, help="where Spark keeps the stream's place")
    parser.add_argument("--batch", type=int, default=10_000, help="messages in a micro-batch")
    parser.add_argument("--once", action="store_true", help="stop at the topic's present end")
    args = parser.parse_args()

    messages = (
        SparkSession.builder.getOrCreate()
        .readStream.format("kafka")
        .option("kafka.bootstrap.servers", args.kafka)
        .options(subscribe=args.topic, startingOffsets="earliest", maxOffsetsPerTrigger=args.batch)
        .load()
    )
    stream = (
        tile_rows(messages)
        .writeStream.format("cistern")
        .queryName("tiles")
        .options(
            key="tile,week,offset,activity_id",
            partitionKey="tile,week",
            partitioner="hash",
            onDuplicate="last",
            checkpointLocation=args.checkpoint,
        )
    )
    if args.once:
        stream = stream.trigger(availableNow=True)
    stream.start(args.table).awaitTermination()


if __name__ == "__main__":
    main()
