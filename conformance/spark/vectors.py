"""Records how Spark hashes, orders and range-partitions keys. Usage: vectors.py DIRECTORY

This script only chooses keys. Every hash, partition, order and bound that it writes is Spark's.
"""

import json
import pathlib
import random
import struct
import sys
from collections.abc import Iterable, Iterator

from py4j.java_gateway import JavaObject
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

import frames
from frames import Json

Key = list[Json]

SEED = 1
PARTITION_COUNTS = (1, 7, 200, 1024)
WIDTHS = {
    "int8": 8,
    "int16": 16,
    "int32": 32,
    "int64": 64,
    "date": 32,
    "timestamp": 64,
    "timestamp_ntz": 64,
}
KEY_TYPES = [[name] for name in ("bool", *WIDTHS, "string", "binary")] + [
    ["int32", "int32"],
    ["int64", "timestamp"],
    ["string", "string"],
    ["binary", "binary"],
    ["string", "int64"],
    ["int8", "string"],
    ["bool", "date", "int16"],
    ["timestamp_ntz", "binary", "string"],
]

# Every length of tail, with and without the top bit; zeros, which keys escape; and both sides of
# the surrogates.
TEXTS = [
    *("reservoir-level"[:n] for n in range(16)),
    *("weir"[:n] + "\u00df" for n in range(5)),
    *("\x00", "\x00\x00", "\x00\x01", "\x01", "r\x00", "r\x00e", "R", " ", "~", "\x7f"),
    *("\u0080", "\u00f1", "n\u0303", "\u6c34\u9053"),
    *("\ud7ff", "\ue000", "\uff37", "\ufffd", "\uffff", "\U00010000", "\U0001f4a7", "\U0010ffff"),
    *("reservoir\uff37", "reservoir\U0001f4a7", "\U0001f4a7\U0001f30a!", "w" * 300),
]
NOT_UTF8 = ["80", "ff", "c0af", "72c3", "e6b0", "edb080", "f4908080", "72657365ff"]
BYTES = [
    *("f1e2d3c4b5a6978879"[: 2 * n] for n in range(10)),
    *("00", "0000", "0001", "00ff", "0100", "7f", "80", "ff", "ff00", "ffff"),
]


def spell(type_name: str, number: int) -> Json:
    return str(number) if WIDTHS[type_name] == 64 else number


def edges(type_name: str) -> list[Json]:
    match type_name:
        case "bool":
            return [False, True]
        case "string":
            return TEXTS + [{"hex": text} for text in NOT_UTF8]
        case "binary":
            return BYTES
    limit = 2 ** (WIDTHS[type_name] - 1)
    near = {
        sign * 2**power + step
        for power in (0, 7, 15, 31, 32, 53, 63)
        for sign in (1, -1)
        for step in (-1, 0)
    }
    return [spell(type_name, n) for n in sorted(near) if -limit <= n < limit]


def draw(rng: random.Random, type_name: str) -> Json:
    if type_name == "bool" or rng.random() < 0.3:
        return rng.choice(edges(type_name))
    if type_name == "binary":
        return rng.randbytes(rng.randint(1, 12)).hex()
    if type_name == "string":
        return "".join(
            rng.choices("abcxyz \x00\u00e5\u0416\u6c34\uff37\U0001f4a7", k=rng.randint(1, 8))
        )
    bits = rng.randint(2, WIDTHS[type_name])
    return spell(type_name, rng.getrandbits(bits) - 2 ** (bits - 1))


def choose_keys(rng: random.Random, types: list[str], count: int) -> list[Key]:
    """Returns distinct keys in no order. Many share first columns, so that later ones decide."""
    keys = [[value] for value in edges(types[0])] if len(types) == 1 else []
    for _ in range(count):
        shared = rng.choice(keys)[: rng.randrange(len(types))] if keys else []
        keys.append(shared + [draw(rng, name) for name in types[len(shared) :]])
    keys = list({json.dumps(key): key for key in keys}.values())
    rng.shuffle(keys)
    return keys


class Recorder:
    def __init__(self, spark: SparkSession) -> None:
        self.spark, self.jvm = spark, spark._jvm

    def frame(self, types: list[str], keys: list[Key]) -> tuple[DataFrame, list[str]]:
        """Returns a DataFrame of keys with their positions, `at`, and its key columns' names."""
        names = [f"k{i}" for i in range(len(types))]
        columns = [
            {"name": n, "type": t, "nullable": False}
            for n, t in zip([*names, "at"], [*types, "int32"], strict=True)
        ]
        return frames.frame(self.spark, columns, [[*key, at] for at, key in enumerate(keys)]), names

    def pairs(self, df: DataFrame, *encoders: str) -> JavaObject:
        """Returns a DataFrame of two columns as a JVM Dataset of tuples of boxed values."""
        factory = self.jvm.org.apache.spark.sql.Encoders
        return getattr(df._jdf, "as")(
            factory.tuple(*[getattr(factory, name)() for name in encoders])
        )

    def scala_object(self, name: str) -> JavaObject:
        return getattr(getattr(self.jvm, name + "$"), "MODULE$")

    @staticmethod
    def by_position(df: DataFrame, answer: Column) -> list[int]:
        # Reading every partition in one task is quicker, and each row has its answer by then.
        return [value for _, value in sorted(df.select("at", answer).coalesce(1).collect())]

    @staticmethod
    def hash_lines(
        types: list[str],
        keys: list[Key],
        hashes: list[int],
        placed: dict[int, list[int] | dict[int, int]],
    ) -> Iterator[Json]:
        for at, key in enumerate(keys):
            yield {
                "types": types,
                "key": key,
                "hash": hashes[at],
                "partitions": {n: placed[n][at] for n in placed},
            }

    def sql_hash(self, rng: random.Random) -> Iterator[Json]:
        for types in KEY_TYPES:
            keys = choose_keys(rng, types, 24)
            df, names = self.frame(types, keys)
            placed = {
                n: self.by_position(df.repartition(n, *names), F.spark_partition_id())
                for n in PARTITION_COUNTS
            }
            yield from self.hash_lines(types, keys, self.by_position(df, F.hash(*names)), placed)

    def rdd_hash(self, rng: random.Random) -> Iterator[Json]:
        boxes = {
            "bool": "BOOLEAN",
            "int8": "BYTE",
            "int16": "SHORT",
            "int32": "INT",
            "int64": "LONG",
            "string": "STRING",
        }
        for type_name, box in boxes.items():
            keys = [
                key for key in choose_keys(rng, [type_name], 24) if not isinstance(key[0], dict)
            ]
            df, _ = self.frame([type_name], keys)
            rdd = self.jvm.org.apache.spark.api.java.JavaPairRDD.fromJavaRDD(
                self.pairs(df, box, "INT").toJavaRDD()
            )
            placed = {}
            for n in PARTITION_COUNTS:
                shuffled = (
                    rdd.partitionBy(self.jvm.org.apache.spark.HashPartitioner(n))
                    .values()
                    .glom()
                    .coalesce(1)
                )
                placed[n] = {
                    at: partition
                    for partition, held in enumerate(shuffled.collect())
                    for at in held
                }
            # Python would unbox a key. A Java list of that one key hashes to 31 more than it does.
            boxed = rdd.keys().collect()
            hashes = [
                (boxed.subList(at, at + 1).hashCode() - 31 + 2**31) % 2**32 - 2**31
                for at in range(len(keys))
            ]
            yield from self.hash_lines([type_name], keys, hashes, placed)

    def order(self, rng: random.Random) -> Iterator[Json]:
        for types in KEY_TYPES:
            keys = choose_keys(rng, types, 48)
            df, names = self.frame(types, keys)
            yield {
                "types": types,
                "sorted": [keys[row.at] for row in df.orderBy(names).select("at").collect()],
            }

    def range(self, rng: random.Random) -> Iterator[Json]:
        # Spark finds a partition in one way up to 128 bounds, and in another above that.
        cases = [(types, 60, 6) for types in KEY_TYPES] + [
            (["int32"], 10, 1),
            (["int64"], 500, 140),
            (["string"], 500, 140),
        ]
        for types, count, partitions in cases:
            keys = choose_keys(rng, types, count)
            df, names = self.frame(types, keys)
            partitioner, rows = self.range_partitioner(df.select(names), partitions)
            field = partitioner.getClass().getDeclaredField("rangeBounds")
            field.setAccessible(True)
            bounds = [keys[rows.indexOf(bound)] for bound in field.get(partitioner)]
            placed = [partitioner.getPartition(row) for row in rows]
            if placed != self.by_position(
                df.repartitionByRange(partitions, *names), F.spark_partition_id()
            ):
                raise AssertionError(f"repartitionByRange placed keys of {types} otherwise")
            probes = [
                {"key": key, "partition": partition}
                for key, partition in zip(keys, placed, strict=True)
            ]
            yield {"types": types, "bounds": bounds, "probes": probes}

    def range_partitioner(self, df: DataFrame, partitions: int) -> tuple[JavaObject, JavaObject]:
        """Makes the partitioner that repartitionByRange hides. Its sample is all the keys."""
        rows = self.jvm.java.util.ArrayList(
            list(df._jdf.queryExecution().executedPlan().executeCollect())
        )
        rdd = self.spark._jsc.parallelize(
            [self.jvm.scala.Tuple2(row, None) for row in rows], 1
        ).rdd()
        codegen = self.jvm.org.apache.spark.sql.catalyst.expressions.codegen
        ordering = codegen.LazilyGeneratedOrdering.forSchema(df._jdf.schema())
        any_class = self.scala_object("scala.reflect.ClassTag").AnyRef()
        return self.jvm.org.apache.spark.RangePartitioner(
            partitions, rdd, True, 100, ordering, any_class
        ), rows

    def bounds(self, rng: random.Random) -> Iterator[Json]:
        cases = [
            ([], 3),
            ([(4, 1)] * 9, 4),
            ([(1, 0), (2, 0), (3, 0)], 2),
            ([(1, 500), (2, 1), (3, 1)], 3),
            ([(1, 1), (2, 1), (3, 500)], 3),
        ]
        # Equal weights put totals right on the targets, where rounding decides.
        cases += [
            ([(k, weight) for k in range(count)], n)
            for weight in (1, 0.1)
            for count in (3, 14, 20, 30)
            for n in (1, 10, 12)
        ]
        cases += [
            ([(rng.randint(-15, 15), rng.uniform(1, 40)) for _ in range(40)], rng.randint(2, 20))
            for _ in range(12)
        ]
        for candidates, requested in cases:
            candidates = [
                (key, struct.unpack("f", struct.pack("f", weight))[0]) for key, weight in candidates
            ]
            buffer = self.jvm.scala.collection.mutable.ArrayBuffer()
            for pair in self.pairs(
                self.spark.createDataFrame(candidates, "k int, w float"), "INT", "FLOAT"
            ).collectAsList():
                getattr(buffer, "$plus$eq")(pair)
            bounds = self.scala_object("org.apache.spark.RangePartitioner").determineBounds(
                buffer,
                requested,
                self.scala_object("scala.math.Ordering$Int"),
                self.scala_object("scala.reflect.ClassTag").Int(),
            )
            yield {
                "types": ["int32"],
                "requested": requested,
                "bounds": [[bound] for bound in bounds],
                "candidates": [{"key": [key], "weight": weight} for key, weight in candidates],
            }


def main(directory: pathlib.Path) -> None:
    def save(name: str, lines: Iterable[Json]) -> None:
        text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
        (directory / name).write_text(text, encoding="ascii")

    directory.mkdir(parents=True, exist_ok=True)
    with frames.start() as spark:
        recorder = Recorder(spark)
        for record in (
            recorder.sql_hash,
            recorder.rdd_hash,
            recorder.order,
            recorder.range,
            recorder.bounds,
        ):
            save(record.__name__.replace("_", "-") + ".jsonl", record(random.Random(SEED)))
        scala = recorder.jvm.scala.util.Properties.versionNumberString()
        save("meta.json", [{"seed": SEED, "spark": spark.version, "scala": scala}])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(pathlib.Path(sys.argv[1]))
