"""Gets rows of features into Python, from Cistern and from Redis.

Its arguments are one of WAYS, the table's location, the address of an empty Redis, and a Parquet
file of the table's rows, with which it fills Redis. It then answers lines:

    ready             once Redis is full and the table is warm
    cistern BATCHES   gets each list of keys, and gives a digest of the last one's rows
    redis BATCHES     likewise
    took              gives the nanoseconds of the last gets, less encoding keys and the digest
"""

import functools
import http.client
import json
import sys
import time
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import redis

FLOATS = [f"F{i:02}" for i in range(40)]


class Way(NamedTuple):
    """How to get the rows of some keys. Only get is timed."""

    encode: Callable[[list[int]], Any]
    get: Callable[[Any], Any]
    to_matrix: Callable[[Any], np.ndarray]


def matrix_of_arrow(table: pa.Table) -> np.ndarray:
    embeddings = table["embedding"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
    return np.column_stack([*(table[name].to_numpy() for name in FLOATS), embeddings])


def matrix_of_dicts(rows: list[dict[str, Any]]) -> np.ndarray:
    return np.array([[row[name] for name in FLOATS] + row["embedding"] for row in rows], np.float32)


def by_http(way: str, location: str) -> Way:
    url = urlsplit(f"{location}/get")
    server = http.client.HTTPConnection(url.netloc)

    def encode(keys: list[int]) -> bytes:
        return json.dumps({"keys": keys}).encode()

    def post(body: bytes, accept: str) -> bytes:
        server.request("POST", url.path, body, {"Accept": accept})
        reply = server.getresponse()
        if reply.status != 200:
            sys.exit(f"the server answered {reply.status}: {reply.read()}")
        return reply.read()

    def get_arrow(body: bytes) -> pa.Table:
        return pa.ipc.open_stream(post(body, "application/vnd.apache.arrow.stream")).read_all()

    if way == "arrow":
        return Way(encode, get_arrow, matrix_of_arrow)
    return Way(
        encode,
        lambda body: post(body, "application/json"),
        lambda body: matrix_of_dicts(json.loads(body)["rows"]),
    )


@functools.cache
def open_table(location: str) -> Any:  # noqa: ANN401
    import cistern  # the other ways run without it

    return cistern.open(location)


def by_package(way: str, location: str) -> Way:
    table = open_table(location)
    columns = [*FLOATS, "embedding"]
    if way == "get":
        return Way(list, lambda keys: table.get(keys[0]), lambda row: matrix_of_dicts([row]))
    if way == "get_matrix":
        return Way(list, lambda keys: table.get_matrix(keys, columns).values, np.asarray)
    return Way(list, table.get_many, matrix_of_arrow)


WAYS = {
    "arrow": by_http,
    "json": by_http,
    "get": by_package,
    "get_many": by_package,
    "get_matrix": by_package,
}


def by_redis(way: str, client: redis.Redis) -> Way:
    def encode(keys: list[int]) -> list[bytes]:
        return [b"%d" % key for key in keys]

    def get(keys: list[bytes]) -> np.ndarray:
        return np.frombuffer(client.get(keys[0]), np.float32)

    def mget(keys: list[bytes]) -> np.ndarray:
        return np.frombuffer(b"".join(client.mget(keys)), np.float32).reshape(len(keys), -1)

    return Way(encode, get if way == "get" else mget, np.asarray)


def prepare(source: str, client: redis.Redis, warm: Way) -> None:
    for batch in pq.ParquetFile(source).iter_batches(1000):
        keys = batch["id"].to_pylist()
        rows = matrix_of_arrow(pa.table(batch))
        client.mset({key: row.tobytes() for key, row in zip(keys, rows, strict=True)})
        warm.get(warm.encode(keys[::10]))  # enough to touch every block


def run(way: Way, batches: str) -> tuple[int, int]:
    requests = [way.encode(keys) for keys in json.loads(batches)]
    began = time.perf_counter_ns()
    for request in requests:
        rows = way.get(request)
    took = time.perf_counter_ns() - began
    return zlib.crc32(way.to_matrix(rows).tobytes()), took


def main(way: str, location: str, redis_address: str, source: str) -> None:
    if not redis.utils.HIREDIS_AVAILABLE:
        sys.exit("redis-py cannot use this hiredis, and is much slower without it")
    # A lone caller is fastest with no pool between it and the socket.
    client = redis.Redis.from_url(f"redis://{redis_address}", single_connection_client=True)
    sides = {"cistern": WAYS[way](way, location), "redis": by_redis(way, client)}
    prepare(source, client, WAYS[way]("get_many" if way == "get" else way, location))
    took = 0
    for line in sys.stdin:
        match line.split(maxsplit=1):
            case ["ready"]:
                print("ready")
            case [side, batches]:
                digest, took = run(sides[side], batches)
                print(digest)
            case ["took"]:
                print(took)
            case _:
                sys.exit(f"no such command: {line}")


main(*sys.argv[1:])
