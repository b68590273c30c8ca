"""Has DuckDB write each of its types as Parquet, in both versions of the format."""

import duckdb
from cases import DIRECTORY, record

ID = "'0f8fad5b-d9cb-469f-a165-70867728950e'::uuid"

READABLE = {
    "boolean": "true",
    "tinyint": "(-128)::tinyint",
    "smallint": "(-32768)::smallint",
    "integer": "(-2147483648)::integer",
    "bigint": "(-9223372036854775808)::bigint",
    "hugeint": "1e30::hugeint",
    "utinyint": "255::utinyint",
    "usmallint": "65535::usmallint",
    "uinteger": "4294967295::uinteger",
    "ubigint": "18446744073709551615::ubigint",
    "uhugeint": "1e30::uhugeint",
    "bignum": "repeat('9', 50)::bignum",
    "float": "1.5::float",
    "nan": "'nan'::float",
    "double": "0.1::double",
    "decimal4": "-12.5::decimal(4,2)",
    "decimal18": "-12.5::decimal(18,3)",
    "decimal38": "-1234567890123456789012345678.5::decimal(38,10)",
    "varchar": "'Zoë'",
    "blob": "'\\x00\\xff'::blob",
    "bit": "'101'::bit",
    "json": "'{\"a\":1}'::json",
    "enum": "'b'::enum('a','b')",
    "uuid": ID,
    "nested_uuid": f"{{'ids': [{ID}, null], 'by': map {{{ID}: {ID}}}}}",
    "geometry": "'POINT(1 2)'::geometry",
    "date": "'0001-01-01'::date",
    "timestamp": "'1500-06-15 01:02:03.000004'::timestamp",
    "timestamp_s": "'2024-01-31 01:02:03'::timestamp_s",
    "timestamp_ms": "'2024-01-31 01:02:03.5'::timestamp_ms",
    "timestamp_ns": "'1969-12-31 23:59:59.000004'::timestamp_ns",
    "timestamptz": "'2024-01-31 01:02:03+05'::timestamptz",
    "timestamptz_ns": "'2024-01-31 01:02:03+05'::timestamptz_ns",
    "null": "null",
    "null_list": "[null]",
    "list": "[[1, null], [], null]",
    "array": "[1, 2]::integer[2]",
    "arrays": "[[1, 2]::integer[2], null, [3, null]::integer[2]]",
    "matrix": "[[1, 2], null]::integer[2][2]",
    "struct_of_array": "{'a': [{'b': 1, 'c': ['x']}, null]::struct(b int, c text[])[2], 'd': 1}",
    "struct": "{'a': 1, 'b': {'c': null::varchar, 'd': [{'e': 2}]}}",
    "tuple": "row(1, 'a')",
    "map": "map {'a': [1], 'b': null}",
    "integer_map": "map {1: 'a'}",
    "union": "union_value(b := 'x')::union(a integer, b varchar)",
}

# A value, what its refusal names, and the type that then reads it, if any.
REFUSED = {
    "time": ("'01:02:03.5'::time", "time[us]", "string"),
    "time_ns": ("'01:02:03.000004'::time_ns", "time[ns]", "string"),
    "timetz": ("'01:02:03+02'::timetz", "time[us]", "string"),
    "times": ("['01:02:03'::time, null]", "'v=list<string>'", "list<string>"),
    "nanos": ("'2024-01-31 01:02:03.000000004'::timestamp_ns", "--drop-nanos", None),
    "interval": ("interval 1 day", "INTERVAL", None),
    "intervals": ("{'a': [interval 1 day]}", "INTERVAL", None),
    "variant": ("1::variant", "VARIANT", None),
    "infinite_date": ("'infinity'::date", "infinity", None),
    "infinite_timestamp": ("'-infinity'::timestamp", "infinity", None),
}


# Enough distinct values that DuckDB stores their differences, or splits their bytes.
SCATTERED = """
    select range as id, (hash(id) % 4294967296)::uinteger as unsigned,
        (unsigned::bigint - 2147483648)::integer as signed, hash(id) as long, id / 7 as double,
        md5(id::varchar) as text, md5(id::varchar)::uuid as uuid
    from range(5000)
"""


def write(name: str, value: str, refusal: str = "", flag: str | None = None) -> None:
    copy(name, f"from (values (0, {value}), (1, null), (2, {value})) as rows(id, v)", refusal, flag)


def copy(name: str, rows: str, refusal: str = "", flag: str | None = None) -> None:
    for version in ("v1", "v2"):
        path = DIRECTORY / f"{name}-{version}.parquet"
        duckdb.sql(f"copy ({rows}) to '{path}' (parquet_version {version})")
        if refusal and not flag:
            record(path, None, refusal)
            continue
        values = duckdb.read_parquet(str(path)).to_arrow_table().to_pylist()
        record(path, values, refusal, ["--type", f"v={flag}"] if flag else [])


duckdb.sql("set TimeZone = 'UTC'")
for name, value in READABLE.items():
    write(name, value)
for name, (value, refusal, flag) in REFUSED.items():
    write(name, value, refusal, flag)
copy("scattered", SCATTERED)
