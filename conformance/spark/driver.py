"""Writes tables with Spark, through the adapter. Usage: driver.py ADAPTER_JAR

It records the golden tables, and reads none. Any failure but a refusal by Cistern ends it.
"""

import json
import os
import sys

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

import frames

SUPPORTS = [
    *("write", "stage", "append", "delete", "hash", "rdd-hash", "zstd", "incremental", "edition"),
    *("uint64", "timestamp_ntz", "decimal", "nested", "not-null", "invalid-utf8", "nan-payloads"),
]


def write(spark: SparkSession, request: frames.Json) -> frames.Json:
    options = {
        name: request[name] for name in ("partitioner", "partitions", "compression", "blockSize")
    }
    options.update({"meta." + name: value for name, value in request.get("metadata", {}).items()})
    options.update(
        key=",".join(request["key"]),
        partitionKey=",".join(request["key"][: request["partitionKey"]]),
        keepNotNull=True,
        compact=False,
        publish=not request.get("stage"),
        force=bool(request.get("force")),
        delete=request["op"] == "delete",
        incremental=bool(request.get("incremental")),
    )
    if "edition" in request:
        options["edition"] = request["edition"]
    rows = frames.frame(spark, request["columns"], request["rows"])
    mode = "overwrite" if request["op"] == "rebuild" else "append"
    try:
        rows.write.format("cistern").options(**options).mode(mode).save(request["table"])
    except Py4JJavaError as error:
        return refusal(error)
    return {"writeId": spark.conf.get("spark.cistern.writeId")}


def refusal(error: Py4JJavaError) -> frames.Json:
    cause = error.java_exception
    while cause is not None and cause.getClass().getName() != "cistern.CisternException":
        cause = cause.getCause()
    if cause is None:
        raise error
    return {"error": cause.reason().name().lower().replace("_", "-"), "message": cause.getMessage()}


def main(jar: str) -> None:
    # The JVM inherits standard output, so replies go to a copy of it, and the rest to stderr.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with frames.start({"spark.jars": jar}) as spark:
        for line in sys.stdin.buffer:
            request = json.loads(line)
            reply = (
                {"protocol": 1, "name": "spark", "supports": SUPPORTS}
                if request["op"] == "hello"
                else write(spark, request)
            )
            print(json.dumps({"id": request["id"], **reply}), file=replies, flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
