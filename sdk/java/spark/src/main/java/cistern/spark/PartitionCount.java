package cistern.spark;

import cistern.Layout;
import cistern.Partitioner;
import cistern.internal.Limits;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LeafNode;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.ExternalRDD;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;

/** Chooses how many partitions a write has, from Spark's estimate of its size. It runs no job. */
final class PartitionCount {
  private static final double PARTITION_BYTES = 128 << 20;

  private static final long MOST_KEPT_PARTITION_BYTES = 1 << 30;

  private PartitionCount() {}

  static int of(Dataset<Row> data, Partitioner partitioner) {
    LogicalPlan plan = data.queryExecution().optimizedPlan();
    // Spark takes a join for the product of its sides, so trust it no further than their sum.
    double sources =
        leaves(seeThroughCaches(data)).stream()
            .mapToDouble(source -> sourceBytes(data.sparkSession(), source))
            .sum();
    double wanted = Math.ceil(Math.min(estimate(plan), sources) / PARTITION_BYTES);
    int count = (int) Math.max(1, Math.min(wanted, Limits.PARTITIONS));
    // Hashed layers whose counts divide one another are read together with no shuffle.
    return partitioner == Partitioner.RANGE
        ? count
        : Integer.highestOneBit(Math.min(2 * count - 1, Limits.PARTITIONS));
  }

  /**
   * Another count of hashed partitions would make an incremental rebuild write every row. So the
   * table's is kept, whatever the estimate, until the table has outgrown it.
   */
  static Layout keptFrom(Layout table, long tableBytes, Layout estimated) {
    boolean outgrown =
        tableBytes / table.partitions() > MOST_KEPT_PARTITION_BYTES
            && estimated.partitions() > table.partitions();
    if (outgrown
        || table.partitioner() == Partitioner.RANGE
        || table.partitioner() != estimated.partitioner()) {
      return estimated;
    }
    return new Layout(
        table.partitioner(), table.partitions(), estimated.compression(), estimated.blockSize());
  }

  /** Until a cache is filled, its size is only the estimate for the query behind it. */
  private static LogicalPlan seeThroughCaches(Dataset<Row> data) {
    QueryExecution query = data.queryExecution();
    boolean unfilled =
        leaves(query.optimizedPlan()).stream()
            .anyMatch(
                leaf ->
                    leaf instanceof InMemoryRelation cache
                        && !cache.cacheBuilder().isCachedColumnBuffersLoaded());
    return unfilled
        ? data.sparkSession().sessionState().optimizer().execute(query.commandExecuted())
        : query.optimizedPlan();
  }

  /**
   * A source of unknown size is taken to fill a partition for each of its tasks. An RDD is taken
   * for no more, since after a checkpoint or in {@code foreachBatch} it has the estimate for a
   * query that is out of sight, which may be a product, or a share of an unknown size.
   */
  private static double sourceBytes(SparkSession spark, LogicalPlan source) {
    if (source instanceof LogicalRDD rows) {
      return Math.min(estimate(source), PARTITION_BYTES * rows.rdd().getNumPartitions());
    } else if (source instanceof ExternalRDD<?> objects) {
      return PARTITION_BYTES * objects.rdd().getNumPartitions();
    }
    return estimate(source) < spark.sessionState().conf().defaultSizeInBytes()
        ? estimate(source)
        : PARTITION_BYTES * spark.sparkContext().defaultParallelism();
  }

  private static List<LogicalPlan> leaves(LogicalPlan plan) {
    List<LogicalPlan> leaves = new ArrayList<>();
    Scala.forEachNode(
        plan,
        node -> {
          if (node instanceof LeafNode) {
            leaves.add(node);
          }
        });
    return leaves;
  }

  private static double estimate(LogicalPlan plan) {
    return plan.stats().sizeInBytes().doubleValue();
  }
}
