"""Has Spark write each of its types as Parquet, under each setting that changes how."""

from cases import DIRECTORY, record
from pyspark.sql import SparkSession

ROWS = 120
PARQUET = "spark.sql.parquet."

# Each is computed from id. The decimals repeat at first, so that their dictionaries overflow late.
SCALARS = {
    "boolean": "id % 2 = 0",
    "byte": "cast(id - 128 as byte)",
    "short": "cast(id - 32768 as short)",
    "int": "cast(id - 2147483648 as int)",
    "long": "9223372036854775807 - id",
    "float": "cast(id / 2 as float)",
    "double": "id / 7",
    "decimal9": "cast(-id / 4 as decimal(9,2))",
    "decimal18": "cast(greatest(id, 60) / -4 as decimal(18,2))",
    "decimal38": "cast(greatest(id, 60) * -1e25BD as decimal(38,2))",
    "string": "concat('Zoë', id)",
    "binary": "unhex(hex(id * 255))",
    "date": "date_add(date'2024-01-31', cast(id as int))",
    "timestamp": "timestamp_micros(id * 1000001000 - 5000000)",
    "timestamp_ntz": "timestamp_ntz'1500-06-15 01:02:03.004'",
    "void": "null",
}
# Spark's legacy layouts differ by whether elements may be null, which most of these cannot be.
NESTED = {
    "lists": "array(array(id, 2L), array(3L))",
    "deep_lists": "array(array(array(id), array(1L, 2L)))",
    "null_lists": "array(array(id, null), null, array())",
    "structs": "array(named_struct('a', id))",
    "structs_of_lists": "array(named_struct('a', array(id)))",
    "pairs": "array(named_struct('a', id, 'array', array('x')))",
    "maps": "array(map('a', id), map('b', 2L, 'c', 3L))",
    "map_of_lists": "map(id, array(array(1)), -1L, null)",
    "struct_keys": "map(named_struct('a', id), map('b', 1))",
    "struct": "named_struct('a', if(id = 2, null, id), 'b', named_struct('c', array('x')))",
}
EVERY_TYPE = {name: f"if(id = 1, null, {value})" for name, value in (SCALARS | NESTED).items()}

# Either side of each Julian leap day that the Gregorian calendar lacks, and of the change in 1582.
OLD_DAY = "date_add(make_date(greatest(1, id div 6 * 100), 2, 26), cast(id % 6 as int))"
OLD_DATES = {"date": OLD_DAY, "change": "date_add(date'1582-09-01', cast(id as int))"}
OLD_TIMES = {
    "time": f"cast({OLD_DAY} as timestamp) + interval '23:59:59.999' hour to second",
    "nested": f"map('a', array(named_struct('d', {OLD_DAY}, 't', cast({OLD_DAY} as timestamp))))",
    "no_zone": f"cast({OLD_DAY} as timestamp_ntz)",
}
LEGACY_CALENDAR = {
    PARQUET + "datetimeRebaseModeInWrite": "LEGACY",
    PARQUET + "int96RebaseModeInWrite": "LEGACY",
}
SMALL_V2_PAGES = {
    "parquet.writer.version": "v2",
    "parquet.page.row.count.limit": "20",
    "parquet.page.size.row.check.min": "1",
    "parquet.dictionary.page.size": "200",
}

# A value, what its refusal names, and the type that then reads it, if any.
REFUSED = {
    "day_time": ("array(make_dt_interval(0, 0, 0, -id))", "duration[us]", "list<string>"),
    "year_month": ("named_struct('a', make_ym_interval(1, 2))", "INTERVAL YEAR TO MONTH", None),
    "variant": ("parse_json('1')", "VARIANT", None),
    "time": ("time'01:02:03.5'", "time[us]", "string"),
}

spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    .config("spark.ui.enabled", "false")
    .config("spark.sql.warehouse.dir", str(DIRECTORY / "warehouse"))
    .config("spark.sql.session.timeZone", "UTC")
    .config("spark.sql.timeType.enabled", "true")
    .getOrCreate()
)


def write(
    name: str,
    columns: dict[str, str],
    settings: dict[str, str],
    refusal: str = "",
    flag: str | None = None,
) -> None:
    session = spark.newSession()
    for key, value in settings.items():
        session.conf.set(key, value)
    path = DIRECTORY / name
    values = [f"{value} as `{column}`" for column, value in columns.items()]
    session.range(ROWS).selectExpr("id", *values).write.parquet(str(path))
    read = spark.read.parquet(str(path))
    if name == "geometry":
        read = read.selectExpr("id", "st_asbinary(v) as v")
    rows = read.toArrow().to_pylist() if flag or not refusal else None
    record(path, rows, refusal, ["--type", f"v={flag}"] if flag else [])


LEGACY_FORMAT = {PARQUET + "writeLegacyFormat": "true"}
write("default", EVERY_TYPE, {})
write("legacy_format", EVERY_TYPE, LEGACY_FORMAT)
write("v2", EVERY_TYPE, SMALL_V2_PAGES)
write("legacy_format_v2", EVERY_TYPE, LEGACY_FORMAT | SMALL_V2_PAGES)
for codec in ("gzip", "lz4", "lz4_raw", "zstd"):
    write(codec, SCALARS, SMALL_V2_PAGES | {PARQUET + "compression.codec": codec})

for stored in ("INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS"):
    times = {PARQUET + "outputTimestampType": stored}
    old = OLD_DATES | OLD_TIMES | {"modern": SCALARS["timestamp"]}
    write(stored, old, times)
    write(f"{stored}_legacy", old, times | LEGACY_CALENDAR)
    in_tokyo = times | LEGACY_CALENDAR | {"spark.sql.session.timeZone": "Asia/Tokyo"}
    write(f"{stored}_tokyo", OLD_DATES | {"modern": SCALARS["timestamp"]}, in_tokyo)
    write(f"{stored}_old_tokyo", {"v": "timestamp'1880-01-01'"}, in_tokyo, "Asia/Tokyo")

for name, (value, refusal, flag) in REFUSED.items():
    write(name, {"v": value}, {}, refusal, flag)
write("geometry", {"v": "st_geomfromwkb(unhex('0101000000000000000000F03F0000000000000040'))"}, {})
spark.stop()
