"""Adds the jar to a session whose executor is another process, and runs each kind of job."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

spark = SparkSession.builder.getOrCreate()
jvm = spark._jvm


def add(jar: str, how: str) -> None:
    if how == "addArtifact":
        spark._jsparkSession.addArtifact(jar)
        # Spark Connect does this for each request.
        loader = spark._jsparkSession.artifactManager().classloader()
        jvm.Thread.currentThread().setContextClassLoader(loader)
    else:
        spark.sql(f"ADD JAR '{jar}'")


def save(rows: DataFrame, table: str, mode: str, **options: bool) -> None:
    writer = rows.write.format("cistern").mode(mode)
    writer.options(key="id", partitioner="hash", partitions=2, compact=False, **options).save(table)


def ids(table: str) -> list[int]:
    return sorted(row.id for row in spark.read.format("cistern").load(table).collect())


def looked_up(table: str, keys: list[int]) -> list[int]:
    spark.conf.set("spark.cistern.lookupJoin", "always")
    wanted = spark.createDataFrame([(key,) for key in keys], "id long")
    joined = wanted.join(spark.read.format("cistern").load(table), ["id"])
    assert "CisternLookupJoin" in joined._jdf.queryExecution().toString()
    return sorted(row.id for row in joined.collect())


def stream(table: str, checkpoint: str) -> None:
    source = spark.readStream.schema("id long").json(os.path.abspath("feed"))
    writer = source.writeStream.format("cistern").trigger(availableNow=True)
    writer.options(checkpointLocation=checkpoint, compact=False).start(table).awaitTermination()


def compact(table: str) -> None:
    jvm.cistern.spark.Compact.full(spark._jsparkSession, table)


def failure(job: Callable[[], object], words: str) -> Exception:
    try:
        job()
    except (Py4JJavaError, PySparkException) as error:
        assert words in str(error), error
        return error
    raise AssertionError(f"no failure said: {words}")


def every_job_works(table: str) -> None:
    save(spark.range(100), table, "overwrite")
    save(spark.range(100, 200), table, "append")
    # Only a job can count the rows of two layers.
    failure(lambda: save(spark.range(60), table, "overwrite"), "is refused")
    save(spark.range(10), table, "append", delete=True)
    assert looked_up(table, [5, 50, 150, 500]) == [50, 150]
    stream(table, "checkpoint")
    compact(table)
    assert ids(table) == list(range(10, 201))


def failures_keep_their_words(table: str) -> None:
    repeated = spark.range(2).selectExpr("id * 0 AS id")
    failure(lambda: save(repeated, table, "append"), "DUPLICATE_KEY")
    null = spark.range(1).selectExpr("nullif(id, 0) AS id")
    failure(lambda: save(null, table, "append"), "INVALID")


def unshared_files_are_refused() -> None:
    """The path leads to each process's own directory, as a local disk does on each machine."""
    table = "/proc/self/cwd/unshared"
    here = Path("unshared").absolute()
    [there] = (app / "unshared" for app in Path(os.environ["SPARK_HOME"]).glob("work/*/0"))
    save(spark.range(10), str(here), "overwrite")
    save(spark.range(10, 20), str(here), "append")
    before = sorted(here.rglob("*"))

    failure(lambda: ids(table), "is missing")
    # A task's failure must reach the driver with its reason.
    error = failure(lambda: compact(table), "is missing")
    assert isinstance(error, Py4JJavaError)
    assert error.java_exception.reason().name() == "CORRUPT"

    shutil.copytree(here, there, dirs_exist_ok=True)
    for job in (
        lambda: save(spark.range(20), table, "overwrite"),
        lambda: save(spark.range(20), table, "overwrite", publish=False),
        lambda: save(spark.range(20), table, "append"),
        lambda: save(spark.range(5), table, "append", delete=True),
        lambda: stream(table, "unshared-checkpoint"),
        lambda: compact(table),
    ):
        failure(job, "nothing was staged or committed")
        assert sorted(here.rglob("*")) == before


def main(jar: str, how: str, table: str) -> None:
    failure(lambda: jvm.Class.forName("cistern.Store"), "ClassNotFoundException")
    Path("feed").mkdir()
    Path("feed/0.json").write_text('{"id": 200}')
    add(jar, how)
    every_job_works(table)
    failures_keep_their_words(table)
    if how == "ADD JAR":
        unshared_files_are_refused()


if __name__ == "__main__":
    main(*sys.argv[1:])
