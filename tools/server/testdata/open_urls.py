"""Opens a scan's URL with each reader and each query, and prints a digest or the error."""

import json
import sys
import tempfile
import urllib.request
import zlib
from collections.abc import Callable
from typing import Any

import duckdb
import pandas as pd
import polars as pl


def through_duckdb(url: str) -> pl.DataFrame:
    """DuckDB needs an extension to fetch a URL itself."""
    with tempfile.NamedTemporaryFile(suffix=".parquet") as saved:
        urllib.request.urlretrieve(url, saved.name)
        return duckdb.read_parquet(saved.name).pl()


READERS = {
    "pd.read_csv": (".csv", pd.read_csv),
    "pd.read_parquet": (".parquet", pd.read_parquet),
    "pd.read_json": ("", lambda url: pd.read_json(url, lines=True).reindex(columns=["id", "text"])),
    "pl.read_csv": (".csv", pl.read_csv),
    "pl.scan_csv": (".csv", lambda url: pl.scan_csv(url).collect()),
    "pl.read_parquet": (".parquet", pl.read_parquet),
    "pl.scan_parquet": (".parquet", lambda url: pl.scan_parquet(url).collect()),
    "duckdb": (".parquet", through_duckdb),
}


def digest(read: Callable[[str], Any], url: str) -> str:
    try:
        frame = read(url)
    except OSError as error:
        return str(error)
    text = "".join(f"{key}{value}" for key, value in zip(frame["id"], frame["text"], strict=True))
    return f"{len(frame)} {zlib.crc32(text.encode())}"


scan, *queries = sys.argv[1:]
results = [
    {"reader": name, "query": query, "digest": digest(read, scan + extension + query)}
    for query in queries
    for name, (extension, read) in READERS.items()
]
print(json.dumps(results))
