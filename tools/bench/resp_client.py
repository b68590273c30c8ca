"""Sends the same MGETs to a Cistern server and to Redis, through redis-py.

Its arguments are their two addresses. It answers lines:

    cistern BATCHES   gets each list of keys, and gives a digest of the last one's values
    redis BATCHES     likewise
    took              gives the nanoseconds of the last gets, less encoding keys and the digest
"""

import json
import sys
import time
import zlib

import redis

if not redis.utils.HIREDIS_AVAILABLE:
    sys.exit("redis-py cannot use this hiredis, and is much slower without it")

# A lone caller is fastest with no pool between it and the socket.
clients = {
    name: redis.Redis.from_url(f"redis://{address}", single_connection_client=True)
    for name, address in zip(["cistern", "redis"], sys.argv[1:], strict=True)
}
took = 0
for line in sys.stdin:
    match line.split(maxsplit=1):
        case ["took"]:
            print(took)
        case [name, text]:
            batches = [[key.encode() for key in keys] for keys in json.loads(text)]
            began = time.perf_counter_ns()
            for keys in batches:
                values = clients[name].mget(keys)
            took = time.perf_counter_ns() - began
            print(zlib.crc32(b"".join(values)))
        case _:
            sys.exit(f"no such command: {line}")
