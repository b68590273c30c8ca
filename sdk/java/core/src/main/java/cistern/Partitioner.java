package cistern;

/** How a partition key chooses a partition. The order is that of the format's own numbers. */
public enum Partitioner {
  /** As {@code Dataset.repartitionByRange}, with the bounds stored. */
  RANGE,
  /** As {@code Dataset.repartition(n, columns)}. */
  HASH,
  /** As the RDD {@code HashPartitioner}, of one column that is not binary. */
  RDD_HASH
}
