"""Opens scans by URL and from saved bytes, and prints for each how many readings succeed.

Each scan has three arguments: its route, the saved path less its extension, and the query.
"""

import sys
from collections.abc import Callable
from functools import partial
from http.client import HTTPException

import duckdb
import pandas as pd
import polars as pl

PANDAS = {
    ".csv": [pd.read_csv, partial(pd.read_csv, usecols=["id"])],
    ".parquet": [pd.read_parquet],
}
# Given the URL, Polars gets a 500, which it takes ten seconds to give up on.
POLARS = {
    ".csv": [pl.read_csv, partial(pl.read_csv, columns=["text"])],
    ".parquet": [pl.read_parquet],
}


def succeeds(read: Callable[[str], object], place: str) -> bool:
    try:
        read(place)
    except (OSError, ValueError, HTTPException, duckdb.Error, pl.exceptions.PolarsError) as error:
        print(place, repr(error)[:200], file=sys.stderr)
        return False
    return True


def with_duckdb(path: str) -> object:
    return duckdb.sql(f"from '{path}'").fetchall()


for url, saved, query in zip(sys.argv[1::3], sys.argv[2::3], sys.argv[3::3], strict=True):
    outcomes = []
    for extension, pandas in PANDAS.items():
        outcomes += [succeeds(read, url + extension + query) for read in pandas]
        for read in [*pandas, *POLARS[extension], with_duckdb]:
            outcomes.append(succeeds(read, saved + extension))
    print(f"{sum(outcomes)} of {len(outcomes)}")
