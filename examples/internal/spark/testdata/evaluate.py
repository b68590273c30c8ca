"""Prints the value of each line of its input, with a session as `spark`."""

import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
for line in sys.stdin:
    print(eval(line))
