package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static cistern.spark.Sparks.append;
import static cistern.spark.Sparks.lastWriteId;
import static cistern.spark.Sparks.load;
import static cistern.spark.Sparks.overwrite;
import static cistern.spark.Sparks.rows;
import static cistern.spark.Sparks.sql;
import static cistern.spark.Sparks.values;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.Increment;
import cistern.Store;
import cistern.read.Snapshot;
import cistern.testing.Cli;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.util.LongAccumulator;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The options {@code incremental} and {@code edition}. */
class IncrementalTest extends TableTest {
  private static final int ROWS = 4000;
  private static final String INCREMENTAL = "incremental=true";

  @ParameterizedTest
  @ValueSource(strings = {"range", "hash", "rdd-hash"})
  void everyOldKeyIsCompared(String partitioner) {
    overwrite(day("true", "false"), table, "key=id", "partitions=8", "partitioner=" + partitioner);
    append(
        day("id % 100 = 50", "true"), table, "partitioner=hash", "partitions=3", "compact=false");
    append(day("id = 70", "false"), table, "delete=true", "partitioner=range", "compact=false");
    // Both ends go, and every other key near the middle, and all of one rdd-hash partition.
    String kept = "id BETWEEN 8 AND 3991 AND id % 8 != 3 AND (abs(id - 2000) > 40 OR id % 2 = 0)";
    Dataset<Row> next = day(kept, "id = 100");
    overwrite(next, table, INCREMENTAL, "partitions=8");
    long count = next.count();
    assertCounts(1, 41, ROWS - count, count - 42);
    assertThat(current().layers()).isEqualTo(4);
    assertThat(goRows()).isEqualTo(lines(next));
  }

  @Test
  @Tag("smoke")
  void goAndSparkBuildOnEachOther() {
    goBuild(csv(day("true", "false")), "--key id");
    Dataset<Row> second = day("id > 5", "id % 50 = 0");
    overwrite(second, table, INCREMENTAL, "partitions=3", "edition=two", "publish=false");
    assertThat(goRows("--version", lastWriteId())).isEqualTo(lines(second));
    go.run("publish", table, lastWriteId());
    assertCounts(0, 79, 6, ROWS - 85);

    Dataset<Row> third = day("id > 4", "id % 50 = 0");
    goBuild(csv(third), "--key id --incremental");
    assertCounts(1, 0, 0, ROWS - 6);
    assertThat(rows(load(table))).isEqualTo(rows(third));

    List<?> before = dataFiles();
    overwrite(third, table, INCREMENTAL, "meta.day=4");
    assertThat(dataFiles()).isEqualTo(before);
    assertThat(current().commit().metadata()).containsEntry("day", "4");
    assertThat(goRows()).isEqualTo(lines(third));
    assertThat(rows(SPARK.read().format("cistern").option("version", "edition=two").load(table)))
        .isEqualTo(rows(second));
  }

  @Test
  void valuesCompareAsTheyAreStored() {
    String columns = "id, text, number, list";
    String same = "(4, NULL, double('NaN'), array(double('NaN')))";
    overwrite(
        values(columns, "(1, '', 0D, NULL), (2, 'a', 0D, NULL), (3, 'a', 0D, array(0D)), " + same),
        table,
        "key=id");
    Dataset<Row> next =
        values(
            columns, "(1, NULL, 0D, NULL), (2, 'a', -0D, NULL), (3, 'a', 0D, array(-0D)), " + same);
    overwrite(next, table, INCREMENTAL);
    assertThat(current().commit().increment())
        .extracting(Increment::changed, Increment::unchanged)
        .containsExactly(3L, 1L);
    assertThat(rows(load(table))).isEqualTo(rows(next));
  }

  @Test
  void aSmallChangeIsASmallWriteAndNoDayComputesItsInputTwice() {
    overwrite(day("true", "false"), table, "key=id", "partitioner=hash", "partitions=4");
    long fresh = current().bytes();
    LongAccumulator computed = SPARK.sparkContext().longAccumulator();
    FilterFunction<Row> count =
        row -> {
          computed.add(1);
          return true;
        };
    overwrite(day("true", "id % 50 = 0").filter(count), table, INCREMENTAL);
    assertCounts(0, ROWS / 50, 0, ROWS - ROWS / 50);
    assertThat(current().bytes() - fresh).isBetween(1L, fresh * 4 / 100);

    Dataset<Row> mostlyNew = day("true", "id % 5 > 0");
    overwrite(mostlyNew.filter(count), table, INCREMENTAL);
    assertThat(current().commit().increment().fullReason()).contains("1.5 times");
    assertThat(current().layers()).isOne();
    assertThat(current().layout().partitions()).isEqualTo(4);
    assertThat(goRows()).isEqualTo(lines(mostlyNew));
    assertThat(computed.sum()).isEqualTo(2 * ROWS);
  }

  /** The comparison, the search of the gaps and the merge each lose an attempt at every task. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void tasksAreRetried(boolean afterTheirFilesAreWhole) {
    overwrite(day("true", "false"), table, "key=id");
    for (int id = 100; id < 107; id++) {
      goBuild("id,text\n" + id + ",appended", "--append --no-compact");
    }
    TaskCompletionListener loseResult =
        task -> {
          throw new IllegalStateException("injected");
        };
    Set<Integer> stages = ConcurrentHashMap.newKeySet();
    FaultyFileSystem.fault =
        task -> {
          stages.add(task.stageId());
          if (task.attemptNumber() == 0 && afterTheirFilesAreWhole) {
            task.addTaskCompletionListener(loseResult);
          } else if (task.attemptNumber() == 0) {
            throw new IOException("injected");
          }
        };
    Dataset<Row> next = day("id >= 10", "id % 500 = 0");
    overwrite(
        next,
        "faulty://" + table,
        FaultyFileSystem.OPTION,
        INCREMENTAL,
        "partitions=3",
        "publish=false");
    assertThat(stages).hasSize(3);
    go.run("publish", table, lastWriteId());
    assertCounts(0, 14, 10, ROWS - 24);
    assertThat(current().layers()).isEqualTo(2);
    assertThat(goRows()).isEqualTo(lines(next));
  }

  @Test
  void nothingWaivesAChangeOfTheComparedRows() {
    overwrite(day("true", "false"), table, "key=id", "partitioner=hash");
    String path = table;
    FilterFunction<Row> appendMeanwhile =
        row -> {
          if (row.getLong(0) == 0) {
            Cli.local().pipe("id,text\n0,appended", "build", "-", "--to", path, "--append");
          }
          return true;
        };
    Dataset<Row> next = day("true", "id = 1").filter(appendMeanwhile);
    assertFails(
        () -> overwrite(next, table, INCREMENTAL, "force=true"), "after they were compared");
    assertThat(go.attempt("", "publish", table, lastWriteId(), "--force").errors())
        .contains("never be published");
    assertThat(operations()).containsExactly("rebuild", "append");
  }

  @Test
  void aViewTakesBothOptions() {
    overwrite(day("true", "false"), table, "key=id", "edition=one");
    String view =
        "CREATE OR REPLACE TEMPORARY VIEW daily USING cistern OPTIONS (path '%s', incremental true, edition 'two')";
    sql(view.formatted(table));
    day("id > 0", "false").createOrReplaceTempView("today");
    sql("INSERT OVERWRITE daily SELECT * FROM today");
    assertCounts(0, 0, 1, ROWS - 1);
    assertThat(current().commit().edition()).contains("two");
    assertFails(() -> sql("INSERT OVERWRITE daily SELECT * FROM today"), "already has the edition");
    assertRefused(() -> sql("INSERT INTO daily VALUES (1, 'a')"), "is for an overwrite");
  }

  @Test
  void badOptionsAreRefused() throws IOException {
    goBuild("id,text\n1,a", "--key id");
    Dataset<Row> data = day("id < 2", "false");
    Feed feed = new Feed(directory.getParent());
    for (String option : List.of(INCREMENTAL, "edition=one", "meta.cistern.edition=one")) {
      String refusal = "the option " + option.split("=")[0] + " is for an overwrite";
      assertRefused(() -> append(data, table, option), refusal);
      assertRefused(() -> feed.writer(feed.rows(), option).start(table), refusal, "stream");
    }
    assertRefused(() -> overwrite(data, table, "edition=a b"), "no space");
    assertRefused(
        () -> SPARK.read().format("cistern").option("edition", "one").load(table).count(),
        "version as \"edition=one\"");
  }

  /** The rows whose ids are {@code kept}, with other text in those that are {@code changed}. */
  private static Dataset<Row> day(String kept, String changed) {
    return SPARK
        .range(ROWS)
        .where(kept)
        .selectExpr(
            "id",
            "concat('t', sha2(concat(id, %s), 384)) AS text".formatted("string(" + changed + ")"));
  }

  private static List<String> lines(Dataset<Row> data) {
    return data.collectAsList().stream().map(row -> row.mkString(",")).toList();
  }

  private static String csv(Dataset<Row> data) {
    return lines(data).stream().collect(joining("\n", "id,text\n", "\n"));
  }

  private Snapshot current() {
    return Snapshot.open(Store.directory(directory));
  }

  private List<?> dataFiles() {
    return Sparks.files(directory).stream().filter(f -> f.toString().endsWith(".cst")).toList();
  }

  private void assertCounts(long added, long changed, long removed, long unchanged) {
    Increment found = current().commit().increment();
    assertThat(found)
        .isEqualTo(new Increment(true, added, changed, removed, unchanged, found.bytes(), ""));
  }
}
