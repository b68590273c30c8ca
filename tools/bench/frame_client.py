"""Writes and scans a frame with the Python package.

Its arguments are a Parquet file, and an Arrow file to make of its rows. It then answers lines:

    ready          once that file is written
    write TABLE    writes the rows from memory, and gives 0
    scan TABLE     reads a table into pyarrow, and gives the sum of its ids
    parquet        reads the Parquet file into pyarrow, likewise
    took           gives the nanoseconds of the last write or read
"""

import json
import sys
import time

import pyarrow as pa
import pyarrow.parquet as pq

import cistern


def scan(location: str) -> pa.Table:
    with cistern.open(location) as table:
        return table.scan().to_arrow()


def main(source: str, copy: str) -> None:
    frame = pq.read_table(source)
    with pa.ipc.new_file(copy, frame.schema) as file:
        file.write_table(frame)
    took = 0
    for line in sys.stdin:
        began = time.perf_counter_ns()
        match line.split(maxsplit=1):
            case ["write", location]:
                cistern.write(frame, json.loads(location), key="id")
                took = time.perf_counter_ns() - began
                print(0)
            case ["scan" | "parquet" as verb, *location]:
                rows = scan(json.loads(*location)) if verb == "scan" else pq.read_table(source)
                took = time.perf_counter_ns() - began
                print(rows["id"].to_numpy().sum(dtype="uint64"))
                del rows
            case ["took"]:
                print(took)
            case ["ready"]:
                print("ready")
            case _:
                sys.exit(f"no such command: {line}")


main(*sys.argv[1:])
