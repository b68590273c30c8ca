"""Overwrites several tables at once with the ids below 100, so that one kill can catch them all."""

import sys
from concurrent.futures import ThreadPoolExecutor

from pyspark.sql import SparkSession


def main(tables: list[str]) -> None:
    spark = SparkSession.builder.getOrCreate()

    def overwrite(table: str) -> None:
        writer = spark.range(100).write.format("cistern").mode("overwrite")
        writer.options(key="id", partitioner="hash", partitions=2).save(table)

    with ThreadPoolExecutor(len(tables)) as threads:
        list(threads.map(overwrite, tables))


if __name__ == "__main__":
    main(sys.argv[1:])
