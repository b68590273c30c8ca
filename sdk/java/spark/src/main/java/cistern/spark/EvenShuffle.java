package cistern.spark;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.execution.CoalescedPartitionSpec;
import org.apache.spark.sql.execution.InputAdapter;
import org.apache.spark.sql.execution.ShufflePartitionSpec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.ShufflePartitionsUtil;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.internal.SQLConf;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;

/**
 * Splits the partitions of a lookup join's shuffle that have turned out large, as Spark does for
 * its own skewed joins. Any task can look up any key, so the rows are the same.
 */
final class EvenShuffle {
  private static final Logger LOG = LoggerFactory.getLogger(EvenShuffle.class);

  private EvenShuffle() {}

  /** The plan itself, unless it sorts a finished shuffle that has such a partition. */
  static SparkPlan of(SparkPlan sorted, TableRead read) {
    try {
      // A node that is copied takes the thread's session.
      return read.spark.withActive(() -> split(sorted, read.table.bytes()));
    } catch (LinkageError e) {
      LOG.warn("On this release of Spark, Cistern cannot split a lookup join's large tasks", e);
      return sorted;
    }
  }

  private static SparkPlan split(SparkPlan plan, long tableBytes) {
    if (plan instanceof ShuffleQueryStageExec stage && stage.mapStats().isDefined()) {
      return splitStage(stage, tableBytes);
    } else if (plan instanceof WholeStageCodegenExec
        || plan instanceof SortExec
        || plan instanceof InputAdapter) {
      return plan.mapChildren(child -> split(child, tableBytes));
    }
    return plan;
  }

  private static SparkPlan splitStage(ShuffleQueryStageExec stage, long tableBytes) {
    int shuffle = stage.mapStats().get().shuffleId();
    long[] sizes = stage.mapStats().get().bytesByPartitionId();
    long limit = limit(sizes, tableBytes);
    List<ShufflePartitionSpec> parts = new ArrayList<>();
    for (int i = 0; i < sizes.length; i++) {
      Option<?> pieces =
          sizes[i] > limit
              ? ShufflePartitionsUtil.createSkewPartitionSpecs(
                  shuffle, i, limit, ShufflePartitionsUtil.SMALL_PARTITION_FACTOR())
              : Option.empty();
      if (pieces.isDefined()) {
        parts.addAll(Scala.items(pieces.get(), ShufflePartitionSpec.class));
      } else {
        parts.add(new CoalescedPartitionSpec(i, i + 1, Option.apply(sizes[i])));
      }
    }
    return parts.size() == sizes.length
        ? stage
        : Scala.create(AQEShuffleReadExec.class, stage, Scala.toSeq(parts));
  }

  /** Each piece may fetch a task's whole share of the table, so none is made smaller than that. */
  private static long limit(long[] sizes, long tableBytes) {
    long advised = (Long) SQLConf.get().getConf(SQLConf.ADVISORY_PARTITION_SIZE_IN_BYTES());
    long mean = Arrays.stream(sizes).sum() / sizes.length;
    return Math.max(Math.min(advised, mean + mean / 2), tableBytes / sizes.length);
  }
}
