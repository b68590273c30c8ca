"""The conformance driver of the Python package. It uses only the public API.

../../README.md has the protocol.
"""

import json
import sys
from typing import Any

import cistern
import columns
import values
from columns import Json

SUPPORTS = [
    *("read", "write", "hash", "rdd-hash", "zstd", "uint64", "timestamp_ntz", "decimal", "nested"),
    *("not-null", "invalid-utf8", "nan-payloads", "repeated-map-keys", "versions", "stage"),
    *("append", "delete", "stream", "publish", "compact", "rollback", "incremental", "edition"),
]
# A write refuses text that is not UTF-8, which Arrow forbids.
ONLY_READS = ["invalid-utf8"]

# The first that matches counts.
ERROR_KINDS = {
    cistern.NoTableError: "no-table",
    cistern.NoVersionError: "no-version",
    cistern.UnsupportedError: "unsupported",
    cistern.CorruptError: "corrupt",
    cistern.DuplicateKeyError: "duplicate-key",
    cistern.ConflictError: "conflict",
    cistern.InvalidError: "invalid",
}


def main() -> None:
    for line in sys.stdin.buffer:
        request = json.loads(line)
        try:
            reply = serve(request)
        except cistern.Error as error:
            reply = failure(error)
        print(json.dumps({"id": request["id"], **reply}), flush=True)


def failure(error: cistern.Error) -> Json:
    kinds = (name for kind, name in ERROR_KINDS.items() if isinstance(error, kind))
    return {"error": next(kinds, "other"), "message": str(error)}


def serve(request: Json) -> Json:
    match request["op"]:
        case "hello":
            return {"protocol": 1, "name": "python", "supports": SUPPORTS, "onlyReads": ONLY_READS}
        case "describe" | "get" | "batch" | "scan":
            with cistern.open(request["table"], version=request.get("version")) as table:
                return read(table, request)
        case "rebuild" | "append":
            return {"writeId": write(request).write_id}
        case "delete":
            keys = [values.parse_key(request["columns"], key) for key in request["rows"]]
            cistern.delete(request["table"], prefixes=keys)
        case "publish":
            cistern.publish(request["table"], request["writeId"], force=request.get("force", False))
        case "compact":
            cistern.compact(request["table"], full=True)
        case "rollback":
            cistern.rollback(request["table"], request["target"])
        case op:
            raise ValueError(f"unknown op {op!r}")
    return {}


def write(request: Json) -> cistern.Commit:
    return cistern.write(
        values.parse_rows(request["columns"], request.get("rows", [])),
        request["table"],
        key=request["key"],
        partition_key=request["key"][: request["partitionKey"]],
        partitioner=request.get("partitioner"),
        partitions=request.get("partitions"),
        compression=request.get("compression"),
        block_size=request.get("blockSize"),
        append=request["op"] == "append",
        compact=False,
        publish=not request.get("stage"),
        force=request.get("force", False),
        stream=request.get("stream"),
        batch=request.get("batch", 0) if "stream" in request else None,
        metadata=request.get("metadata"),
        incremental=request.get("incremental", False),
        edition=request.get("edition"),
    )


def read(table: cistern.Table, request: Json) -> Json:
    info = table.info
    described = [columns.spell(field) for field in table.schema]
    by_name = {column["name"]: column for column in described}
    key = [by_name[name] for name in info.key]
    keys = [values.parse_key(key, spelled) for spelled in request.get("keys", [])]
    match request["op"]:
        case "describe":
            return {
                "columns": described,
                "key": info.key,
                "partitionKey": len(info.partition_key),
                "version": info.version,
                "metadata": info.metadata,
            }
        case "get":
            return {"rows": [get(table, described, one) for one in keys]}
        case "batch":
            return {"rows": get_many(table, described, keys)}
        case _:
            return scan(table, described, key, request)


def get(table: cistern.Table, described: list[Json], key: tuple[object, ...]) -> object:
    try:
        row = table.get(key)
    except OverflowError:  # Arrow's years reach further than Python's
        return get_many(table, described, [key])[0]
    except cistern.Error as error:
        return failure(error)
    return None if row is None else [values.spell(c, row[c["name"]]) for c in described]


def get_many(
    table: cistern.Table, described: list[Json], keys: list[tuple[object, ...]]
) -> list[list[Any] | None]:
    result = table.get_many(keys)
    *arrays, found = result.columns
    rows = values.spell_rows(described, [array.combine_chunks() for array in arrays])
    return [
        row if is_found else None for row, is_found in zip(rows, found.to_pylist(), strict=True)
    ]


def scan(table: cistern.Table, described: list[Json], key: list[Json], request: Json) -> Json:
    prefix = values.parse_key(key, request.get("prefix", []))
    start = values.parse_key(key[len(prefix) :], request.get("from", []))
    end = values.parse_key(key[len(prefix) :], request.get("to", []))
    rows = []
    try:
        with table.scan(prefix, start=start, end=end) as selected:
            for batch in selected.batches():
                rows += values.spell_rows(described, batch.columns)
    except cistern.Error as error:
        return {"rows": rows, **failure(error)}
    return {"rows": rows}


if __name__ == "__main__":
    main()
