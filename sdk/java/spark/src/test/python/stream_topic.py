"""Streams a Kafka topic into tables, each by a query of its name, until it is killed."""

import sys

from pyspark.sql import SparkSession


def main(broker: str, topic: str, checkpoints: str, tables: list[str]) -> None:
    spark = SparkSession.builder.getOrCreate()
    messages = (
        spark.readStream.format("kafka")
        .option("kafka.bootstrap.servers", broker)
        .options(subscribe=topic, startingOffsets="earliest", maxOffsetsPerTrigger=60)
        .load()
        .selectExpr("bigint(string(key)) AS id", "bigint(string(value)) AS n")
    )
    for table in tables:
        name = table.rpartition("/")[2]
        writer = messages.writeStream.format("cistern").queryName(name)
        writer.options(key="id", partitioner="hash", onDuplicate=name.rpartition("-")[2])
        writer.option("checkpointLocation", f"{checkpoints}/{name}").start(table)
    spark.streams.awaitAnyTermination()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3], sys.argv[4:])
