"""Writes a CSV file and a query, each by hash and by range, and prints a staged write's id.

Then it runs the manual's examples, which spares them a session of their own.
"""

import re
import sys
from pathlib import Path

from pyspark.sql import SparkSession

LINKS = """link_id long, name string, osm_way_id long, from_node_id int, to_node_id int,
    directed byte, geometry string, dir_flag byte, length decimal(9,2), facility_type string,
    link_type short, free_speed double, free_speed_raw string, lanes int, capacity int,
    allowed_uses string, toll string, notes string"""


def main(root: str, links_csv: str, query: str, manual: str) -> None:
    spark = SparkSession.builder.getOrCreate()
    links = spark.read.csv(links_csv, LINKS, header=True, escape='"', mode="FAILFAST")
    types = spark.sql(query)
    for partitioner in ("hash", "range"):
        for name, rows, key in (("links", links, "link_id"), ("types", types, "id")):
            rows.write.format("cistern").options(
                key=key, partitioner=partitioner, partitions=3
            ).save(f"{root}/{name}-{partitioner}")

    table = f"{root}/links-hash"
    first = spark.read.format("cistern").load(table).where("link_id < 10")
    first.write.format("cistern").options(delete=True, publish=False).mode("append").save(table)
    print(spark.conf.get("spark.cistern.writeId"))

    examples = re.findall(r"```python\n(.*?)```", Path(manual).read_text("utf-8"), re.DOTALL)
    exec("\n".join(examples), {"spark": spark})  # noqa: S102


if __name__ == "__main__":
    main(*sys.argv[1:])
