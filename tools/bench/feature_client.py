"""Gets batches of features, from a Cistern server and from Redis.

Its arguments are the URL of a table's batch route, the address of an empty Redis, and a Parquet
file of the table's rows, with which it fills Redis. It then answers lines:

    ready           once Redis is full and the server is warm
    arrow BATCHES   gets each list of keys, and gives a digest of the last one's rows
    json BATCHES    likewise
    redis BATCHES   likewise
    took            gives the nanoseconds of the last gets, less encoding keys and the digest
"""

import http.client
import json
import sys
import time
import zlib
from collections.abc import Callable
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import redis

FLOATS = [f"F{i:02}" for i in range(40)]
ARROW = "application/vnd.apache.arrow.stream"


def request_body(keys: list[int]) -> bytes:
    return json.dumps({"keys": keys}).encode()


def redis_keys(keys: list[int]) -> list[bytes]:
    return [b"%d" % key for key in keys]


def matrix_of_arrow(table: pa.Table) -> np.ndarray:
    embeddings = table["embedding"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
    return np.column_stack([*(table[name].to_numpy() for name in FLOATS), embeddings])


def matrix_of_json(body: bytes) -> np.ndarray:
    rows = json.loads(body)["rows"]
    return np.array([[row[name] for name in FLOATS] + row["embedding"] for row in rows], np.float32)


class Client:
    def __init__(self, url: str, redis_address: str) -> None:
        self.url = urlsplit(url)
        self.server = http.client.HTTPConnection(self.url.netloc)
        if not redis.utils.HIREDIS_AVAILABLE:
            sys.exit("redis-py cannot use this hiredis, and is much slower without it")
        # A lone caller is fastest with no pool between it and the socket.
        self.redis = redis.Redis.from_url(f"redis://{redis_address}", single_connection_client=True)

    def prepare(self, source: str) -> None:
        for batch in pq.ParquetFile(source).iter_batches(1000):
            keys = batch["id"].to_pylist()
            rows = matrix_of_arrow(pa.table(batch))
            self.redis.mset({key: row.tobytes() for key, row in zip(keys, rows, strict=True)})
            self.post(request_body(keys[::10]), ARROW)  # enough to touch every block

    def post(self, body: bytes, accept: str) -> bytes:
        self.server.request("POST", self.url.path, body, {"Accept": accept})
        reply = self.server.getresponse()
        if reply.status != 200:
            sys.exit(f"the server answered {reply.status}: {reply.read()}")
        return reply.read()

    def get_arrow(self, body: bytes) -> pa.Table:
        return pa.ipc.open_stream(self.post(body, ARROW)).read_all()

    def get_json(self, body: bytes) -> bytes:
        return self.post(body, "application/json")

    def get_redis(self, keys: list[bytes]) -> np.ndarray:
        return np.frombuffer(b"".join(self.redis.mget(keys)), np.float32).reshape(len(keys), -1)

    def run(self, batches: str, encode: Callable, get: Callable, to_matrix: Callable) -> int:
        requests = [encode(keys) for keys in json.loads(batches)]
        began = time.perf_counter_ns()
        for request in requests:
            rows = get(request)
        self.took = time.perf_counter_ns() - began
        return zlib.crc32(to_matrix(rows).tobytes())


client = Client(sys.argv[1], sys.argv[2])
client.prepare(sys.argv[3])
for line in sys.stdin:
    match line.split(maxsplit=1):
        case ["ready"]:
            print("ready")
        case ["arrow", batches]:
            print(client.run(batches, request_body, client.get_arrow, matrix_of_arrow))
        case ["json", batches]:
            print(client.run(batches, request_body, client.get_json, matrix_of_json))
        case ["redis", batches]:
            print(client.run(batches, redis_keys, client.get_redis, np.asarray))
        case ["took"]:
            print(client.took)
        case _:
            sys.exit(f"no such command: {line}")
