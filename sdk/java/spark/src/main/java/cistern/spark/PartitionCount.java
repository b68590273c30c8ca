package cistern.spark;

import cistern.Partitioner;
import cistern.internal.Limits;
import java.util.concurrent.atomic.DoubleAdder;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LeafNode;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.ExternalRDD;
import org.apache.spark.sql.execution.LogicalRDD;

/** Chooses how many partitions a write has, from Spark's estimate of its size. It runs no job. */
final class PartitionCount {
  private static final double PARTITION_BYTES = 128 << 20;

  private PartitionCount() {}

  static int of(Dataset<Row> data, Partitioner partitioner) {
    LogicalPlan plan = data.queryExecution().optimizedPlan();
    // Spark takes a join for the product of its sides, so trust it no further than their sum.
    DoubleAdder sources = new DoubleAdder();
    Scala.forEachNode(
        plan,
        node -> {
          if (node instanceof LeafNode) {
            sources.add(sourceBytes(data.sparkSession(), node));
          }
        });
    double wanted = Math.ceil(Math.min(estimate(plan), sources.sum()) / PARTITION_BYTES);
    int count = (int) Math.max(1, Math.min(wanted, Limits.PARTITIONS));
    // Hashed layers whose counts divide one another are read together with no shuffle.
    return partitioner == Partitioner.RANGE
        ? count
        : Integer.highestOneBit(Math.min(2 * count - 1, Limits.PARTITIONS));
  }

  /** A source of unknown size is taken to fill a partition for each of its tasks. */
  private static double sourceBytes(SparkSession spark, LogicalPlan source) {
    if (estimate(source) < spark.sessionState().conf().defaultSizeInBytes()) {
      return estimate(source);
    } else if (source instanceof LogicalRDD rows) {
      return PARTITION_BYTES * rows.rdd().getNumPartitions();
    } else if (source instanceof ExternalRDD<?> objects) {
      return PARTITION_BYTES * objects.rdd().getNumPartitions();
    }
    return PARTITION_BYTES * spark.sparkContext().defaultParallelism();
  }

  private static double estimate(LogicalPlan plan) {
    return plan.stats().sizeInBytes().doubleValue();
  }
}
