package cistern.spark;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * What a table records of a micro-batch: Spark's number for it, followed by the last nine digits of
 * the time, in milliseconds, at which Spark planned it. That time is in the checkpoint, so a replay
 * has the same. A checkpoint that has been put back plans the batch anew, perhaps over other
 * offsets, and so cannot pass for a replay.
 */
record BatchNumber(long value) {
  private static final long STAMPS = 1_000_000_000;

  static BatchNumber of(long batchId, Dataset<Row> data) {
    long planned =
        (Long) Scala.get(Scala.get(data.queryExecution(), "offsetSeqMetadata"), "batchTimestampMs");
    return new BatchNumber(
        Math.addExact(Math.multiplyExact(batchId, STAMPS), Math.floorMod(planned, STAMPS)));
  }

  long batchId() {
    return value / STAMPS;
  }
}
