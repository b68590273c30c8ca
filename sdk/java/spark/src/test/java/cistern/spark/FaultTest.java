package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static cistern.spark.Sparks.lastWriteId;
import static cistern.spark.Sparks.load;
import static cistern.spark.Sparks.overwrite;
import static cistern.spark.Sparks.rows;
import static cistern.spark.Sparks.writer;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cistern.testing.Cli;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/**
 * Whatever befalls a job, the table has exactly the right rows or is unchanged.
 *
 * <p>It runs last. After a lost shuffle, local Spark cannot register its block manager again: large
 * results are then lost, and ten minutes of failed heartbeats end the JVM.
 */
@Order(Integer.MAX_VALUE)
class FaultTest extends TableTest {
  private static final int ROWS = 3000;
  private static final int PARTITIONS = 5;
  private static final AtomicBoolean SHUFFLE_LOST = new AtomicBoolean();
  private static final AtomicBoolean COMPUTED_AGAIN = new AtomicBoolean();

  @Test
  @Tag("smoke")
  void everyTaskFailsMidWriteAndIsRetried() {
    Set<Integer> struck = ConcurrentHashMap.newKeySet();
    stage(
        ids(),
        "range",
        task -> {
          if (task.attemptNumber() == 0) {
            struck.add(task.partitionId());
            throw new IOException("injected");
          }
        });
    assertThat(struck).hasSize(PARTITIONS);
    assertThat(dataFiles()).hasSize(PARTITIONS);
    publishAndExpectEveryId();
  }

  @Test
  void twoAttemptsOfEachTaskFinishTheirFiles() {
    TaskCompletionListener loseResult =
        task -> {
          throw new IllegalStateException("injected");
        };
    stage(
        ids(),
        "hash",
        task -> {
          if (task.attemptNumber() == 0) {
            task.addTaskCompletionListener(loseResult);
          }
        });
    assertThat(dataFiles()).hasSize(2 * PARTITIONS);
    publishAndExpectEveryId();
  }

  @Test
  void aTaskThatKeepsFailingLeavesNothing() {
    goBuild("id\n1", "--key id");
    List<Path> before = dataFiles();
    assertThatThrownBy(
            () ->
                stage(
                    ids(),
                    "hash",
                    task -> {
                      if (task.partitionId() == PARTITIONS - 1) {
                        awaitOtherTasks(task);
                        throw new IOException("injected");
                      }
                    }))
        .hasStackTraceContaining("injected");
    assertThat(dataFiles()).isEqualTo(before);
    assertThat(go.run("versions", table, "--staged", "--json")).isEmpty();
    assertThat(goRows()).containsExactly("1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"range", "hash"})
  void lostShuffleOutputIsComputedAgain(String partitioner) {
    FilterFunction<Long> watch =
        id -> {
          COMPUTED_AGAIN.set(SHUFFLE_LOST.get());
          return true;
        };
    stage(ids().filter(watch), partitioner, loseShuffleOutput());
    assertThat(COMPUTED_AGAIN).isTrue();
    publishAndExpectEveryId();
  }

  @Test
  void inputThatChangesWhenComputedAgainPublishesNothing() {
    // The same keys each time, but under one of them a row would be doubled, and another lost.
    Dataset<?> renumbered =
        ids()
            .map(
                (MapFunction<Long, Tuple2<Long, Long>>)
                    id -> new Tuple2<>(id, SHUFFLE_LOST.get() ? (id + 1) % ROWS : id),
                Encoders.tuple(Encoders.LONG(), Encoders.LONG()))
            .toDF("id", "row");
    // Newer Sparks have a check of their own.
    Sparks.with(
        "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch",
        "false",
        () -> assertFails(() -> stage(renumbered, "hash", loseShuffleOutput()), "other rows"));
    assertThat(Sparks.files(directory)).isEmpty();
  }

  @Test
  void inputThatChangesAfterItIsSampledIsWrittenWhole() {
    MapFunction<Long, Long> shifted = id -> id + ROWS * (long) TaskContext.get().stageId();
    overwrite(ids().map(shifted, Encoders.LONG()).toDF("id"), table, "key=id", "partitions=4");
    List<String> stored = goRows();
    assertThat(stored).isEqualTo(idsFrom(Long.parseLong(stored.get(0))));
  }

  @ParameterizedTest
  @ValueSource(strings = {"error", "ignore"})
  void aTableMadeDuringABareSaveIsKept(String mode) {
    String place = table;
    FilterFunction<Long> rival =
        id -> Cli.local().pipe("id\n7", "build", "-", "--to", place, "--key", "id") != null;
    Runnable save =
        () -> writer(SPARK.range(1).filter(rival), "key=id", "force=true").mode(mode).save(table);
    if (mode.equals("ignore")) {
      save.run();
    } else {
      assertFails(save::run, "changed");
    }
    assertThat(goRows()).containsExactly("7");
  }

  @ParameterizedTest
  @ValueSource(strings = {"range", "hash"})
  void emptyInput(String partitioner) {
    String[] options = {"key=id", "partitions=3", "partitioner=" + partitioner};
    overwrite(ids().where("false"), table, options);
    assertThat(goRows()).isEmpty();
    assertThat(rows(load(table))).isEmpty();

    Dataset<Long> none = ids().where("id < 0");
    overwrite(SPARK.range(1), table, options);
    Sparks.append(none, table, options);
    Sparks.append(none, table, "delete=true");
    assertFails(() -> overwrite(none, table, options), "force");
    assertThat(goRows()).containsExactly("0");
  }

  @ParameterizedTest
  @ValueSource(strings = {"range", "hash"})
  void oneHugePartitionKey(String partitioner) {
    int count = 200_000;
    Dataset<?> skewed = SPARK.range(count).selectExpr("IF(id % 10000 = 0, id, 7) hot", "id");
    // Adaptive execution would split or join these partitions if it were free to.
    Sparks.with(
        "spark.sql.adaptive.advisoryPartitionSizeInBytes",
        "16k",
        () -> overwrite(skewed, table, "key=hot,id", "partitions=6", "partitioner=" + partitioner));
    assertThat(goRows().stream().sorted().toList())
        .isEqualTo(
            LongStream.range(0, count)
                .mapToObj(id -> (id % 10000 == 0 ? id : 7) + "," + id)
                .sorted()
                .toList());
    assertThat(load(table).where("hot = 7").count()).isEqualTo(count - 20);
  }

  private static Dataset<Long> ids() {
    return SPARK.range(0, ROWS, 1, 2);
  }

  private static List<String> idsFrom(long first) {
    return LongStream.range(first, first + ROWS).mapToObj(Long::toString).toList();
  }

  private void stage(Dataset<?> data, String partitioner, FaultyFileSystem.Fault fault) {
    FaultyFileSystem.fault = fault;
    overwrite(
        data,
        "faulty://" + table,
        FaultyFileSystem.OPTION,
        "publish=false",
        "key=id",
        "partitioner=" + partitioner,
        "partitions=" + PARTITIONS);
  }

  private void publishAndExpectEveryId() {
    go.run("publish", table, lastWriteId());
    assertThat(goRows()).isEqualTo(idsFrom(0));
  }

  private List<Path> dataFiles() {
    return Sparks.files(directory).stream().filter(f -> f.toString().endsWith(".cst")).toList();
  }

  /**
   * Deletes Spark's shuffle files once a partition has been written and before the last is read.
   */
  private static FaultyFileSystem.Fault loseShuffleOutput() {
    SHUFFLE_LOST.set(false);
    return task -> {
      synchronized (SHUFFLE_LOST) {
        if (task.partitionId() >= 2 && !SHUFFLE_LOST.getAndSet(true)) {
          for (Object each :
              Scala.seq(SparkEnv.get().blockManager().diskBlockManager(), "getAllFiles")) {
            if (each instanceof File file && file.getName().startsWith("shuffle_")) {
              Files.deleteIfExists(file.toPath());
            }
          }
        }
      }
    };
  }

  /** The driver cannot clean up after a task that is still running when the job fails. */
  private static void awaitOtherTasks(TaskContext task) {
    while (SPARK.sparkContext().taskScheduler() instanceof TaskSchedulerImpl scheduler
        && scheduler.taskSetManagerForAttempt(task.stageId(), 0).get().tasksSuccessful()
            < PARTITIONS - 1) {
      LockSupport.parkNanos(10_000_000);
    }
  }
}
