package cistern.spark;

import cistern.read.Snapshot;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LeafNode;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.execution.adaptive.LogicalQueryStage;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Whether a lookup join is worth it, and in how many tasks. At worst one reads the table about
 * once, so a side of unknown size gets the benefit of the doubt.
 */
final class JoinCosts {
  /** The default block. With more keys than blocks, most of the table is fetched anyway. */
  private static final long BYTES_PER_KEY = 16 << 10;

  private static final long BYTES_PER_TASK = 1 << 30;

  private JoinCosts() {}

  static boolean favourSpark(Join join, LogicalPlan tableSide, LogicalPlan other, TableRead read) {
    Snapshot table = read.table;
    // Once a side has begun to run, the hints may be Spark's own.
    boolean hinted = !join.hint().equals(JoinHint.NONE()) && !(other instanceof LogicalQueryStage);
    // Only an adaptive plan can split a task that gets too many rows.
    boolean maySwampATask =
        !SQLConf.get().adaptiveExecutionEnabled() && bytes(other) > table.bytes() / tasks(read);
    return hinted
        || maySwampATask
        || bytes(tableSide) <= SQLConf.get().autoBroadcastJoinThreshold()
        || knownRows(other) * BYTES_PER_KEY > table.bytes();
  }

  /** One task reads all the rows of a prefix, whereas a scan would share them out. */
  static boolean hasHugePrefix(TableRead read, int length) {
    return read.table.lookups().largestPrefix(length) > SQLConf.get().filesMaxPartitionBytes();
  }

  /** Each task waits for a few round trips, however few its keys, so small tasks would be slow. */
  static int tasks(TableRead read) {
    long bySize =
        Math.min(read.table.bytes() / BYTES_PER_TASK, SQLConf.get().numShufflePartitions());
    return (int) Math.max(bySize, read.spark.sparkContext().defaultParallelism());
  }

  static double bytes(LogicalPlan plan) {
    return plan.stats().sizeInBytes().doubleValue();
  }

  /** Zero if unknown. Spark's estimates take no account of a filter, and multiply for a join. */
  private static double knownRows(LogicalPlan plan) {
    Selection selection = Selection.of(plan);
    LogicalPlan source = selection.source();
    if (!(source instanceof LeafNode)
        || !selection.filters().stream().allMatch(IsNotNull.class::isInstance)) {
      return 0;
    }
    Statistics stats = source.stats();
    if (stats.rowCount().isDefined()) {
      return stats.rowCount().get().doubleValue();
    } else if (source instanceof LogicalQueryStage
        || bytes(source) >= SQLConf.get().defaultSizeInBytes()) {
      return 0;
    }
    return bytes(source) / Math.max(1, source.schema().defaultSize());
  }
}
