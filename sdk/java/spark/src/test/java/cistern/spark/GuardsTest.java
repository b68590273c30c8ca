package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static cistern.spark.Sparks.append;
import static cistern.spark.Sparks.lastWriteId;
import static cistern.spark.Sparks.load;
import static cistern.spark.Sparks.overwrite;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import cistern.CisternException;
import cistern.CisternException.Reason;
import cistern.Store;
import cistern.read.Snapshot;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeoutException;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.Appender;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.WriterAppender;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.collection.immutable.Map;

/** The overwrites and batches that are refused as likely mistakes. */
class GuardsTest extends TableTest {
  private static final String NULL = "bigint(NULL)";
  private static final String EMPTIED =
      "it leaves column \"speed\" null in every row, and the table has values in it";

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void eachGuardLeavesTheWriteStaged(boolean layered) {
    overwrite(speeds(0, layered ? 60 : 100, "id"), table, "key=id", "partitions=2");
    if (layered) {
      stack(speeds(40, 100, "id"));
    }
    Dataset<Row> same = load(table);
    assertGuarded(same.where("id < 49"), "it would leave 49 rows of 100");
    assertGuarded(same.drop("speed"), "it drops column \"speed\"");
    assertGuarded(
        same.withColumnRenamed("speed", "Speed"), "it drops column \"speed\" (it has \"Speed\")");
    assertGuarded(speeds(0, 100, "string(id)"), "it changes column \"speed\" from int64 to string");
    assertGuarded(speeds(0, 100, NULL), EMPTIED);
    assertGuarded(
        same.selectExpr("string(id) AS id", "speed"),
        "it changes the key from (id int64) to (id string)");

    overwrite(same.where("id < 50").selectExpr("speed", "id", "true AS added"), table);
    assertThat(goRows()).hasSize(50);
  }

  @Test
  @Tag("smoke")
  void aRefusalListsAllAndItsCommandPublishesTheWrite() {
    replaceTheFirstTenThousand();
    assertGuarded(speeds(0, 0, "id"), "it would leave 0 rows of 10000");
    String message =
        assertGuarded(
            speeds(0, 2, "string(NULL)"),
            "it changes column \"speed\" from int64 to string; it would leave 2 rows of 10000; "
                + EMPTIED);
    go.run(message.replaceAll(".*`cistern (.*)`.*", "$1").split(" "));
    assertThat(goRows()).containsExactly("0,", "1,");
  }

  @Test
  void theExecutorsReadTheTableUnlessTheWriteIsForcedOrStaged() throws TimeoutException {
    replaceTheFirstTenThousand();
    Dataset<Row> few = speeds(0, 2, "id");
    assertThat(tasksThatRead(() -> assertGuarded(few, "it would leave 2 rows of 10000")))
        .isGreaterThan(1);
    assertThat(
            tasksThatRead(
                () ->
                    overwrite(few.selectExpr("1 AS a").limit(1), table, "key=a", "publish=false")))
        .isZero();
    assertThat(go.attempt("", "publish", table, lastWriteId()).exitCode()).isEqualTo(4);
    assertThat(tasksThatRead(() -> overwrite(few, table, "force=true"))).isZero();
    assertThat(goRows()).containsExactly("0,0", "1,1");
  }

  @Test
  void rowsThatAppendsOverwroteCountOnce() {
    overwrite(speeds(0, 100, "1L"), table, "key=id");
    stack(speeds(0, 100, "2L"), "partitioner=hash", "partitions=3");
    stack(speeds(0, 100, "3L"));
    overwrite(speeds(0, 50, "4L"), table);
    assertThat(goRows()).hasSize(50);
  }

  @ParameterizedTest
  @ValueSource(strings = {"delete=true", "delete=false"})
  void onlyValuesThatTheTableStillHasAreGuarded(String hide) {
    overwrite(speeds(0, 100, NULL), table, "key=id");
    stack(speeds(5, 7, "id"));
    assertGuarded(speeds(0, 100, NULL), EMPTIED);
    stack(speeds(4, 6, NULL), hide);
    assertGuarded(speeds(0, 100, NULL), EMPTIED);
    stack(speeds(6, 7, NULL), hide);
    overwrite(speeds(0, 100, NULL), table);
    assertThat(info().get("layers")).hasSize(1);
  }

  @Test
  void aValueInADuplicateThatIsDroppedSavesNoColumn() {
    overwrite(speeds(0, 1, "id"), table, "key=id");
    Dataset<Row> twice = speeds(0, 1, "id").union(speeds(0, 1, NULL));
    assertFails(() -> overwrite(twice, table, "onDuplicate=last"), EMPTIED);
    overwrite(twice, table, "onDuplicate=first");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "go-key-uint64",
        "go-values",
        "go-values-decimal",
        "go-values-nested",
        "go-values-not-null",
        "go-values-timestamp_ntz",
        "go-values-uint64",
        "go-added-column",
        "go-encodings"
      })
  void aTableWithNoCountsIsOverwrittenWithItsOwnRows(String name) throws IOException {
    Path golden = Path.of(System.getProperty("cistern.root"), "conformance", "golden", name);
    for (Path file : Sparks.files(golden)) {
      Path copy = directory.resolve(golden.relativize(file));
      Files.createDirectories(copy.getParent());
      Files.copy(file, copy);
    }
    JsonNode before = info();
    overwrite(load(table), table);
    assertThat(info().get("version").asLong()).isEqualTo(before.get("version").asLong() + 1);
    assertThat(info().get("columns")).isEqualTo(before.get("columns"));
  }

  @Test
  void aTableThatTheExecutorsCannotReadIsReplacedByForce() throws IOException {
    replaceTheFirstTenThousand();
    for (Path file : Sparks.files(directory.resolve("data").resolve(lastWriteId()))) {
      if (file.toString().endsWith(".cst")) {
        Files.delete(file);
      }
    }
    assertFails(() -> overwrite(speeds(0, 1, "id"), table), "is missing", "Force skips the check");
    overwrite(speeds(0, 1, "id"), table, "force=true");
    assertThat(goRows()).containsExactly("0,0");
  }

  /** The sink's own rules come first, so only a rival driver's commit can bring it to these. */
  @Test
  void aSkippedBatchIsRefusedAndOneTooOldToTellIsLogged() {
    goBuild("id,speed\n1,1", "--key id --append --stream s --batch 1");
    goBuild("id,speed\n3,3", "--append --stream s --batch 3");
    assertRefused(() -> sendBatch(2), "batch 2 of stream \"s\" was skipped");
    assertThat(warningsOf(() -> sendBatch(1))).isEmpty();

    go.run("gc", table, "--retain", "0s");
    assertThat(warningsOf(() -> sendBatch(2))).contains("unconfirmed");
    assertThat(goRows()).containsExactly("1,1", "3,3");
  }

  private void sendBatch(long number) {
    Options options = Options.ofStream(new Map.Map1<>("path", table));
    new Save(speeds(number, number + 1, "id"), null, options)
        .runBatch(new Location(SPARK, options).current(), "s", number);
  }

  private static String warningsOf(Runnable action) {
    StringWriter logged = new StringWriter();
    Appender appender = WriterAppender.newBuilder().setName("test").setTarget(logged).build();
    appender.start();
    Logger logger = (Logger) LogManager.getLogger(Save.class);
    logger.addAppender(appender);
    logger.setLevel(Level.WARN);
    try {
      action.run();
    } finally {
      logger.removeAppender(appender);
    }
    return logged.toString();
  }

  private static long tasksThatRead(Runnable action) throws TimeoutException {
    String setting = "spark.sql.files.maxPartitionBytes";
    SPARK.conf().set(setting, "4k");
    try {
      return Sparks.tasksOf(action).stream().filter(t -> t.inputMetrics().bytesRead() > 0).count();
    } finally {
      SPARK.conf().unset(setting);
    }
  }

  private static Dataset<Row> speeds(long from, long to, String speed) {
    return SPARK.range(from, to).selectExpr("id", speed + " AS speed");
  }

  private void stack(Dataset<Row> rows, String... options) {
    Sparks.writer(rows, options).option("compact", false).mode("append").save(table);
  }

  private void replaceTheFirstTenThousand() {
    overwrite(speeds(0, 10_000, "xxhash64(id)"), table, "key=id", "partitions=4");
    append(speeds(10_000, 20_000, "xxhash64(id)"), table, "compact=false", "partitions=4");
    stack(speeds(0, 10_000, "id"), "delete=true");
  }

  /** Returns the whole message. */
  private String assertGuarded(Dataset<Row> rows, String faults) {
    Store store = Store.directory(directory);
    long version = Snapshot.open(store).commit().version();
    CisternException refusal =
        catchThrowableOfType(CisternException.class, () -> overwrite(rows, table));
    assertThat(refusal).hasMessageContainingAll(": " + faults + ". ", lastWriteId() + " --force");
    assertThat(refusal.reason()).isEqualTo(Reason.CONFLICT);
    assertThat(Snapshot.open(store).commit().version()).isEqualTo(version);
    assertThat(go.run("versions", table, "--staged")).contains(lastWriteId());
    return refusal.getMessage();
  }
}
