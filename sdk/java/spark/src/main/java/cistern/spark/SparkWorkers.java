package cistern.spark;

import cistern.CisternException;
import cistern.CisternException.Reason;
import cistern.Commit;
import cistern.Store;
import cistern.write.Compaction;
import cistern.write.MergeTask;
import cistern.write.Policy;
import cistern.write.SurveyTask;
import cistern.write.Workers;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.api.java.function.VoidFunction;
import org.apache.spark.sql.SparkSession;
import org.slf4j.LoggerFactory;

/**
 * Merges a table's layers, or reads it for a rebuild, in Spark jobs of one stage and no shuffle.
 */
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
    runJob(
        "merging layers of ",
        tasks,
        MergeTask.class,
        SparkWorkers::merge,
        MergeTask.Result.class,
        done);
  }

  private static MergeTask.Result merge(MergeTask task, Store store) {
    MergeTask.Result result = task.run(store);
    TaskStore.countOutput(TaskContext.get(), result.part());
    return result;
  }

  @Override
  public List<SurveyTask.Result> survey(Store store, List<SurveyTask> tasks) {
    List<SurveyTask.Result> results = new ArrayList<>();
    runJob(
        "reading ",
        tasks,
        SurveyTask.class,
        SurveyTask::run,
        SurveyTask.Result.class,
        results::add);
    return results;
  }

  @Override
  public int tasksAtOnce() {
    return spark.sparkContext().defaultParallelism();
  }

  /** Gives {@code done} one result of each task that has finished, even if the job fails. */
  private <T extends Serializable, R extends Serializable> void runJob(
      String doing,
      List<T> tasks,
      Class<T> taskType,
      Function2<T, Store, R> work,
      Class<R> resultType,
      Consumer<R> done) {
    if (tasks.isEmpty()) {
      return;
    }
    Reports<R> results = new Reports<>(spark, resultType);
    TaskFailures failures = TaskFailures.of(spark);
    Location.Shipped shipped = location.ship();
    VoidFunction<byte[]> runTask =
        parcel -> {
          try {
            results.send(work.call(Parcel.unpack(parcel, taskType), shipped.store()));
          } catch (CisternException e) {
            throw failures.toThrow(e);
          }
        };
    try {
      JavaSparkContext.fromSparkContext(spark.sparkContext())
          .parallelize(tasks.stream().map(Parcel::pack).toList(), tasks.size())
          .foreach(runTask);
    } catch (Exception e) { // Scala throws checked exceptions that it has not declared.
      if (e instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      Optional<CisternException> known = TaskFailures.find(e);
      throw new CisternException(
          known.map(CisternException::reason).orElse(Reason.STORE),
          doing + location + ": " + known.map(Throwable::getMessage).orElse(e.toString()),
          e);
    } finally {
      results.received().forEach(done);
    }
  }

  @Override
  public long taskBytes() {
    return spark.sessionState().conf().filesMaxPartitionBytes();
  }
}
