"""The pipeline's writes. Each line of input names one, with its arguments, in JSON."""

import json
import sys

from pyspark.sql import DataFrame, DataFrameWriter, SparkSession
from pyspark.sql.functions import broadcast, col, lit

spark = SparkSession.builder.getOrCreate()


def read(table: str) -> DataFrame:
    return spark.read.format("cistern").load(table)


def build(rows: DataFrame, map_id: str) -> DataFrameWriter:
    return (
        rows.select("edge_id", "time", "activity_id", "activity_type", "purpose")
        .write.format("cistern")
        .option("key", "edge_id,time,activity_id")
        .option("partitioner", "range")
        .option("meta.map", map_id)
    )


def between(source: str, start: str, end: str) -> DataFrame:
    time = col("time")
    return read(source).where(
        (time >= lit(start).cast("timestamp")) & (time < lit(end).cast("timestamp"))
    )


def backfill(table: str, map_id: str, source: str, start: str, end: str) -> None:
    build(between(source, start, end), map_id).save(table)


def append(table: str, expected_map: str, source: str, start: str, end: str) -> None:
    """A row replaces any with its key, so a month that is appended twice counts once.

    The key, the partitioner and the map stay the table's.
    """
    month = between(source, start, end).write.format("cistern")
    month.option("expect.map", expected_map).mode("append").save(table)


def rebuild(table: str, expected_map: str, map_id: str, source: str) -> None:
    """Moves each row to the edges that replace its own. It is refused if an append overtakes it."""
    successors = broadcast(read(source))
    rows = read(table).withColumnRenamed("edge_id", "old_edge_id").join(successors, "old_edge_id")
    build(rows, map_id).option("expect.map", expected_map).mode("overwrite").save(table)


JOBS = {"backfill": backfill, "append": append, "rebuild": rebuild}

for line in sys.stdin:
    arguments = json.loads(line)
    JOBS[arguments.pop("job")](**arguments)
    print("committed")
