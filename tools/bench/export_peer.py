"""Exports sorted Parquet with DuckDB or pyarrow, each with its defaults.

Its arguments are the name of a dataset, a file of its rows as JSON Lines in key order, and the
Parquet file to make of them. It then answers lines:

    ready                       once that file is written
    export [FILE, CONDITION]    writes the rows to FILE, in the format of its extension, and gives 0
    took                        gives the nanoseconds of the last export
    compare [FILE, FILE]        gives "same" if both have the same rows in the same order
"""

import json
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
}
FORMATS = {".csv": "csv", ".jsonl": "json", ".parquet": "parquet"}


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


class Peer:
    def __init__(self, dataset: str, rows: Path, source: Path) -> None:
        self.columns = COLUMNS[dataset]
        self.source = source
        self.db = duckdb.connect(config={"temp_directory": str(source.parent / "spill")})
        self.db.execute("SET enable_progress_bar = false")
        self.read(rows).write_parquet(str(source))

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
        case ["took"]:
            print(peer.took)
        case ["compare", files]:
            print(peer.compare(*map(Path, json.loads(files))))
        case _:
            sys.exit(f"no such command: {line}")
