package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static cistern.spark.Sparks.values;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.CisternException;
import cistern.Commit;
import cistern.Store;
import cistern.write.Compaction;
import cistern.write.Policy;
import cistern.write.Workers;
import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.apache.spark.executor.TaskMetrics;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Spark and the Java core merge layers, and Go writes, races and checks them. */
class CompactTest extends TableTest {
  private final Random random = new Random(1);

  @ParameterizedTest
  @ValueSource(strings = {"range", "hash", "rdd-hash"})
  void layersOfEveryKindAreMergedByManyTasksWithNoShuffle(String partitioner) throws Exception {
    put(4000, "name", "--key id --partitions 6 --block-size 256 --partitioner " + partitioner);
    put(
        900,
        "name,extra",
        "--append --no-compact --partitioner hash --partitions 4 --compression zstd");
    go.run("delete", table, "--start", "100", "--end", "700");
    put(900, "extra", "--append --no-compact --partitioner range --partitions 3");
    put(900, "name", "--append --no-compact --partitioner rdd-hash --partitions 3 --meta run=7");
    go.run("hold", table);
    List<String> before = goRows();
    JsonNode metadata = info().get("metadata");

    List<TaskMetrics> tasks =
        Sparks.tasksOf(
            () ->
                Sparks.with(
                    "spark.sql.files.maxPartitionBytes",
                    "16k",
                    () -> assertThat(Compact.full(SPARK, table)).isPresent()));
    assertThat(tasks)
        .hasSizeGreaterThan(6)
        .allMatch(t -> t.shuffleWriteMetrics().bytesWritten() == 0);
    assertThat(tasks.stream().mapToLong(t -> t.outputMetrics().recordsWritten()).sum())
        .isEqualTo(before.size());
    assertThat(goRows()).isEqualTo(before);
    assertThat(info().get("layers")).hasSize(1);
    assertThat(info().get("metadata")).isEqualTo(metadata);
    assertThat(newestLayer().get("partitioner").asText()).isEqualTo(partitioner);
    assertThat(Compact.full(SPARK, table)).isEmpty();
  }

  @Test
  void appendsAndDeletesMergeAsGosDoUnlessToldNotTo() {
    put(2000, "name", "--key id");
    for (int i = 0; i < 3; i++) {
      Sparks.append(values("id, name", "(" + i + "L, 'a')"), table);
    }
    Sparks.append(values("id, name", "(3L, 'a')"), table, "compact=false");
    assertThat(info().get("layers")).hasSize(5);
    Sparks.append(values("id", "(1L)"), table, "delete=true");
    assertThat(info().get("layers")).hasSize(2);
    assertThat(goRows()).startsWith("0,a", "2,a", "3,a");
    assertThat(Compact.newest(SPARK, table)).isEmpty();
  }

  @Test
  void aFailedMergeLeavesTheAppendAndNoFiles() throws Exception {
    put(1, "name", "--key id");
    Files.write(dataFiles().get(0), new byte[0]);
    Sparks.append(SPARK.range(10_000, 12_000).selectExpr("id", "uuid() AS name"), table);
    assertThat(operations()).containsExactly("rebuild", "append");
    assertThat(dataFiles()).hasSize(2);
    assertRefused(() -> Compact.full(SPARK, table), "is too short");
    assertFails(() -> Compact.full(SPARK, table + "2"), "there is no table");
  }

  @Test
  void aKeyThatRddHashWouldRefuseIsStillMerged() {
    Sparks.overwrite(
        values("id", "('a'), ('b')"), table, "key=id", "partitioner=rdd-hash", "partitions=2");
    Sparks.append(values("id", "(string(X'ff'))"), table, "partitioner=range", "compact=false");
    Compact.full(SPARK, table);
    go.run("verify", table);
    assertThat(Sparks.rows(Sparks.load(table).selectExpr("hex(id)")))
        .containsExactly("(61)", "(62)", "(FF)");
  }

  @Test
  void aMergeCatchesUpWithAnAppenderThatMergedItsTop() {
    put(2000, "name", "--key id");
    put(1, "name", "--append");
    Commit commit =
        mergeAround(
            () -> {
              go.run("delete", table, "--end", "50");
              put(200, "name,extra", "--append");
              assertThat(operations()).endsWith("compact");
            });
    assertThat(info().get("layers")).hasSize(2);
    assertThat(goRows()).isEqualTo(goRows("--version", "" + (commit.version() - 1)));
  }

  @Test
  void aMergeGivesWayToWhatTakesItsLayersOrColumnsOrFiles() {
    put(2000, "name", "--key id");
    put(10, "name", "--append");
    assertGivesWay("replaced the layers", () -> go.run("compact", table, "--full"));

    put(10, "name", "--append");
    goBuild("id,extra\n", "--append --type extra=string");
    assertGivesWay("replaced the layers", () -> go.run("rollback", table));
    assertGivesWay("expired", () -> go.run("gc", table, "--retain", "0"));
    assertGivesWay(
        "replaced the layers",
        () -> {
          put(2000, "name", "--key id");
          go.run("gc", table, "--retain", "0");
        });
  }

  @Test
  void goAndSparkAppendAndMergeAtOnce() {
    goBuild("id\n0", "--key id");
    CompletableFuture<Void> appends =
        CompletableFuture.runAsync(
            () -> IntStream.range(1, 40).forEach(id -> goBuild("id\n" + id, "--append")));
    int next = 40;
    do {
      Sparks.append(SPARK.range(next, ++next), table);
      try {
        Compact.full(SPARK, table);
      } catch (CisternException e) {
        assertThat(e.reason()).isEqualTo(CisternException.Reason.CONFLICT);
      }
    } while (!appends.isDone());
    appends.join();
    assertThat(goRows()).isEqualTo(IntStream.range(0, next).mapToObj(String::valueOf).toList());
  }

  private void assertGivesWay(String words, Runnable rival) {
    assertFails(() -> mergeAround(rival), words);
    go.run("verify", table);
  }

  /** Merges every layer, and lets a rival in between the plan and the work. */
  private Commit mergeAround(Runnable rival) {
    Store store = Store.directory(directory);
    AtomicBoolean first = new AtomicBoolean(true);
    Workers workers =
        (tasks, done) -> {
          if (first.getAndSet(false)) {
            rival.run();
          }
          Workers.here(store).run(tasks, done);
        };
    return Compaction.run(store, Policy.FULL, workers).orElseThrow();
  }

  private List<Path> dataFiles() {
    return Sparks.files(directory).stream().filter(f -> f.toString().endsWith(".cst")).toList();
  }

  /** Rows of random text under distinct ids below 5,000. */
  private void put(int count, String columns, String flags) {
    String rows =
        random
            .ints(0, 5000)
            .distinct()
            .limit(count)
            .mapToObj(id -> id + ("," + columns).replaceAll("\\w+", "t" + random.nextLong()))
            .collect(joining("\n"));
    goBuild("id," + columns + "\n" + rows, flags);
  }
}
