"""Has pyarrow write Parquet with each codec, page version and encoding, sound and then damaged."""

import itertools
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from cases import DIRECTORY, record

ROWS = 300


def sparse(values: list, dtype: pa.DataType) -> pa.Array:
    """Returns the values, with enough nulls in a row to fill whole pages."""
    return pa.array([None if 100 <= i < 220 else v for i, v in enumerate(values)], dtype)


prices = [Decimal(i * 7 - 900) / 4 for i in range(ROWS)]
table = pa.table(
    {
        "id": range(ROWS),
        "none": pa.nulls(ROWS, pa.float64()),
        "flag": sparse([i % 3 == 0 for i in range(ROWS)], pa.bool_()),
        "count": sparse([(-1) ** i * (2**31 - 1 - i) for i in range(ROWS)], pa.int32()),
        "price": sparse(prices, pa.decimal128(38, 2)),
        "prices": sparse([[p, None, -p] for p in prices], pa.list_(pa.decimal128(20, 2))),
        "half": sparse([i / 2 for i in range(ROWS)], pa.float16()),
        "uuid": sparse([i.to_bytes(16, "big") for i in range(ROWS)], pa.uuid()),
        "v": sparse([f"road {i}" for i in range(ROWS)], pa.string()),
    }
)
FIXED_LENGTH = ("price", "prices.list.element", "half", "uuid")
ENCODINGS = {
    "plain": {"use_dictionary": False},
    "dictionary": {},
    "overflow": {"dictionary_pagesize_limit": 200},
    "delta": {
        "use_dictionary": False,
        "column_encoding": dict.fromkeys((*FIXED_LENGTH, "v"), "DELTA_BYTE_ARRAY")
        | {"count": "DELTA_BINARY_PACKED", "flag": "RLE"},
    },
    "split": {
        "use_dictionary": False,
        "column_encoding": dict.fromkeys((*FIXED_LENGTH, "count", "none"), "BYTE_STREAM_SPLIT")
        | {"v": "DELTA_LENGTH_BYTE_ARRAY"},
    },
}


def record_flipped(path: Path, name: str, offset: int) -> None:
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    flipped = path.with_suffix(f".{name}.parquet")
    flipped.write_bytes(content)
    record(flipped, None, "checksum")


CODECS = ("none", "snappy", "gzip", "brotli", "lz4", "zstd")
for codec, version, encoding in itertools.product(CODECS, ("1.0", "2.0"), ENCODINGS):
    path = DIRECTORY / f"{codec}-{version}-{encoding}.parquet"
    pq.write_table(
        table,
        path,
        compression=codec,
        data_page_version=version,
        write_page_checksum=True,
        row_group_size=180,
        data_page_size=1,
        write_batch_size=30,
        **ENCODINGS[encoding],
    )
    record(path, pq.read_table(path).to_pylist())
    groups = pq.read_metadata(path)
    last = groups.row_group(groups.num_row_groups - 1).column(groups.num_columns - 1)
    start = last.dictionary_page_offset or last.data_page_offset
    record_flipped(path, "last_page", start + last.total_compressed_size - 1)
    if last.has_dictionary_page:
        record_flipped(path, "dictionary", last.data_page_offset - 1)
