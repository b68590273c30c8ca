package cistern.spark;

import cistern.CisternException;
import cistern.CisternException.Reason;
import cistern.Commit;
import cistern.write.Compaction;
import cistern.write.MergeTask;
import cistern.write.Policy;
import cistern.write.Workers;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.CollectionAccumulator;
import org.slf4j.LoggerFactory;

/** Merges a table's layers in a Spark job of one stage, with no shuffle. */
record SparkWorkers(SparkSession spark, Location location) implements Workers {
  Optional<Commit> compact(Policy policy) {
    return Compaction.run(location.store(), policy, this);
  }

  /** The append stands whatever happens here, and the next one tries again. */
  void compactAfterAppend() {
    try {
      compact(Policy.AFTER_APPEND);
    } catch (RuntimeException e) {
      boolean overtaken = e instanceof CisternException known && known.reason() == Reason.CONFLICT;
      if (!overtaken && !Thread.currentThread().isInterrupted()) {
        LoggerFactory.getLogger(SparkWorkers.class)
            .warn(
                "The rows are committed, but merging the newest layers of {} failed", location, e);
      }
    }
  }

  @Override
  public void run(List<MergeTask> tasks, Consumer<MergeTask.Result> done) {
    if (tasks.isEmpty()) {
      return;
    }
    CollectionAccumulator<MergeTask.Result> results = spark.sparkContext().collectionAccumulator();
    Location.Shipped shipped = location.ship();
    try {
      JavaSparkContext.fromSparkContext(spark.sparkContext())
          .parallelize(tasks.stream().map(Parcel::pack).toList(), tasks.size())
          .foreach(
              parcel -> {
                MergeTask.Result result =
                    Parcel.unpack(parcel, MergeTask.class).run(shipped.store());
                results.add(result);
                TaskStore.countOutput(TaskContext.get(), result.part());
              });
    } catch (Exception e) { // Scala throws checked exceptions that it has not declared.
      if (e instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      CisternException known = ExceptionUtils.throwableOfType(e, CisternException.class);
      throw new CisternException(
          known == null ? Reason.STORE : known.reason(),
          "merging layers of " + location + ": " + (known == null ? e : known.getMessage()),
          e);
    } finally {
      results.value().forEach(done);
    }
  }

  @Override
  public long taskBytes() {
    return spark.sessionState().conf().filesMaxPartitionBytes();
  }
}
