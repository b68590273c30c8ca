"""Exports and sorts files with DuckDB or pyarrow, each with its defaults.

Its arguments are the name of a dataset, a file of its rows as JSON Lines, and the Parquet file to
make of them, which is the source. It then answers lines:

    ready                       once that file is written
    export [FILE, CONDITION]    writes the rows to FILE, in the format of its extension, and gives 0
    convert [PATH, SORTED, N]   writes them to such a file, or to a directory of N Parquet files
    sort [PATH, FILE, MEMORY]   sorts those at PATH into a Parquet file, and gives 0
    took                        gives the nanoseconds of the last export or sort
    compare [FILE, FILE]        gives "same" if both have the same rows in the same order
"""

import json
import os
import sys
import time
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

COLUMNS = {
    "mixed": {
        "id": "BIGINT",
        "customer": "BIGINT",
        "quantity": "INTEGER",
        "placed": "TIMESTAMP",
        "price": "DOUBLE",
        "distance": "DOUBLE",
        "score": "FLOAT",
        "paid": "BOOLEAN",
        "channel": "VARCHAR",
        "town": "VARCHAR",
        "token": "VARCHAR",
    },
    "features": {
        "id": "BIGINT",
        **{f"F{i:02}": "FLOAT" for i in range(40)},
        "embedding": "FLOAT[]",
    },
    "documents": {"id": "BIGINT", "title": "VARCHAR", "body": "VARCHAR"},
}
FORMATS = {".csv": "csv", ".jsonl": "json", ".parquet": "parquet"}


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


class Peer:
    def __init__(self, dataset: str, rows: Path, source: Path) -> None:
        self.columns = COLUMNS[dataset]
        self.source = source
        self.db = self.connect()
        self.read(rows).write_parquet(str(source))

    def connect(self, **settings: str) -> duckdb.DuckDBPyConnection:
        spill = self.source.parent / "spill"
        db = duckdb.connect(config={"temp_directory": str(spill), **settings})
        db.execute("SET enable_progress_bar = false")
        return db

    def read(self, file: Path) -> duckdb.DuckDBPyRelation:
        match file.suffix:
            case ".csv":
                return self.db.sql(
                    f"FROM read_csv({quoted(file)}, columns = {self.columns},"
                    " header = true, auto_detect = false)"
                )
            case ".jsonl":
                return self.db.read_json(str(file), columns=self.columns)
            case ".parquet":
                return self.db.read_parquet(str(file))
            case _:
                return self.db.from_arrow(pa.ipc.open_file(file).read_all())

    def export(self, file: Path, condition: str) -> None:
        began = time.perf_counter_ns()
        if file.suffix == ".arrow":
            table = pq.read_table(self.source)
            with pa.ipc.new_file(str(file), table.schema) as writer:
                writer.write_table(table)
        else:
            where = f"WHERE {condition}" if condition else ""
            self.db.execute(
                f"COPY (FROM {quoted(self.source)} {where}) TO {quoted(file)}"
                f" (FORMAT {FORMATS[file.suffix]})"
            )
        self.took = time.perf_counter_ns() - began

    def convert(self, path: Path, is_sorted: bool, files: int) -> None:
        rows = f"FROM {quoted(self.source)} {'ORDER BY id' if is_sorted else ''}"
        if files == 0:
            self.db.execute(f"COPY ({rows}) TO {quoted(path)} (FORMAT {FORMATS[path.suffix]})")
        else:
            path.mkdir()
            table = self.db.sql(rows).to_arrow_table()
            for i in range(files):
                start, end = i * len(table) // files, (i + 1) * len(table) // files
                part = self.db.from_arrow(table[start:end])
                part.write_parquet(str(path / f"part-{i:04}.parquet"))
        os.sync()  # or the first rounds would wait for these files to reach the disk

    def sort(self, path: Path, file: Path, memory: str) -> None:
        source = path / "*.parquet" if path.is_dir() else path
        db = self.connect(memory_limit=memory) if memory else self.db
        began = time.perf_counter_ns()
        db.execute(f"COPY (SELECT * FROM {quoted(source)} ORDER BY id) TO {quoted(file)}")
        self.took = time.perf_counter_ns() - began

    def compare(self, first: Path, second: Path) -> str:
        ours = self.read(first).to_arrow_table()
        theirs = self.read(second).to_arrow_table()
        if ours.column_names != theirs.column_names or len(ours) != len(theirs):
            return (
                f"{len(ours)} rows of {ours.column_names}, {len(theirs)} of {theirs.column_names}"
            )
        for name in ours.column_names:
            if not ours[name].equals(theirs[name]):
                return f"the values of {name} differ"
        return "same"


peer = Peer(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
for line in sys.stdin:
    match line.split(maxsplit=1):
        case ["ready"]:
            print("ready")
        case ["export", arguments]:
            file, condition = json.loads(arguments)
            peer.export(Path(file), condition)
            print(0)
        case ["convert", arguments]:
            path, is_sorted, files = json.loads(arguments)
            peer.convert(Path(path), is_sorted, files)
            print("done")
        case ["sort", arguments]:
            path, file, memory = json.loads(arguments)
            peer.sort(Path(path), Path(file), memory)
            print(0)
        case ["took"]:
            print(peer.took)
        case ["compare", files]:
            print(peer.compare(*map(Path, json.loads(files))))
        case _:
            sys.exit(f"no such command: {line}")
