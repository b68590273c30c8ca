"""Counts traversals in sorted Parquet files with DuckDB.

Its arguments are a sorted Parquet file, a directory to make, and a JSON list of times, in seconds
since 1970. It writes a file for the rows from each time to the next, and then answers lines:

    ready        once the files are written
    tune QUERY   adopts the fastest plan for such a query, which is in JSON, and describes it
    count QUERY  gives a digest of the counts
    took         gives the nanoseconds of the last count
"""

import bisect
import itertools
import json
import sys
import time
from pathlib import Path
from typing import NamedTuple

import duckdb

ROW_GROUPS = (8_192, 32_768, 122_880, 491_520)
JOIN = "edge_id IN (SELECT unnest(string_split('{edges}', ','))::BIGINT)"
FORMS = {
    "a list": "edge_id IN ({edges})",
    "a join": JOIN,
    "a join within bounds": "edge_id BETWEEN {least} AND {most} AND " + JOIN,
}


class Plan(NamedTuple):
    file_cache: bool
    row_group: int
    form: str


class Query(NamedTuple):
    start: int
    end: int
    edges: list[int]


def window(start: int, end: int) -> str:
    return f"time >= to_timestamp({start}) AND time < to_timestamp({end})"


class Peer:
    def __init__(self, source: str, directory: str, cuts: list[int]) -> None:
        self.directory = Path(directory)
        self.cuts = cuts
        self.db = duckdb.connect(config={"temp_directory": str(self.directory / "spill")})
        self.db.execute("SET enable_progress_bar = false")
        self.db.execute("SET parquet_metadata_cache = true")
        self.db.execute("SET validate_external_file_cache = 'NO_VALIDATION'")
        self.directory.mkdir()
        self.db.execute("CREATE TABLE source AS FROM read_parquet(?)", [source])
        for row_group, (start, end) in itertools.product(ROW_GROUPS, itertools.pairwise(cuts)):
            # The rows keep their order. Compression would only slow a warm read.
            self.db.execute(
                f"COPY (FROM source WHERE {window(start, end)}) TO {self.file(row_group, start)}"
                f" (ROW_GROUP_SIZE {row_group}, COMPRESSION uncompressed)"
            )
        self.db.execute("DROP TABLE source")

    def file(self, row_group: int, at: int) -> str:
        """The file that has a time, in SQL. Naming it spares DuckDB a look at the others."""
        path = self.directory / f"{row_group}-{bisect.bisect(self.cuts, at)}.parquet"
        return "'" + str(path).replace("'", "''") + "'"

    def adopt(self, plan: Plan) -> None:
        self.plan = plan
        self.db.execute(f"SET cache_local_files = {plan.file_cache}")

    def tune(self, query: Query) -> str:
        def trial(plan: Plan) -> int:
            self.adopt(plan)
            times = []
            for _ in range(4):
                self.count(query)
                times.append(self.took)
            return min(times)

        best = min(map(Plan._make, itertools.product((False, True), ROW_GROUPS, FORMS)), key=trial)
        self.adopt(best)
        for at in self.cuts[:-1]:  # to warm the caches
            columns = "max(hash(edge_id, time, sport, purpose))"
            self.db.execute(f"SELECT {columns} FROM {self.file(best.row_group, at)}").fetchall()
        return f"DuckDB {duckdb.__version__}, {best}"

    def count(self, query: Query) -> int:
        edges = query.edges
        chosen = FORMS[self.plan.form].format(
            edges=",".join(map(str, edges)), least=edges[0], most=edges[-1]
        )
        sql = (
            "SELECT edge_id, sport, purpose, count(*)"
            f" FROM {self.file(self.plan.row_group, query.start)}"
            f" WHERE {window(query.start, query.end)} AND {chosen} GROUP BY ALL"
        )
        began = time.perf_counter_ns()
        counts = self.db.execute(sql).fetchall()
        self.took = time.perf_counter_ns() - began
        digest = 0
        for value in itertools.chain.from_iterable(sorted(counts)):
            digest = (digest * 31 + value) % 2**64
        return digest


peer = Peer(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]))
for line in sys.stdin:
    match line.split(maxsplit=1):
        case ["ready"]:
            print("ready")
        case ["tune", query]:
            print(peer.tune(Query(**json.loads(query))))
        case ["count", query]:
            print(peer.count(Query(**json.loads(query))))
        case ["took"]:
            print(peer.took)
        case _:
            sys.exit(f"no such command: {line}")
