package cistern.spark;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import scala.Product;

/** The session that all tests share, and short ways to write, read and compare with it. */
final class Sparks {
  /** Settings that keep Spark quick, and on loopback. */
  static final Map<String, String> SETTINGS =
      Map.of(
          "spark.driver.host",
          "127.0.0.1",
          "spark.driver.bindAddress",
          "127.0.0.1",
          "spark.cistern.lagInterval",
          "200ms",
          "spark.ui.enabled",
          "false",
          "spark.shuffle.sort.bypassMergeThreshold",
          "1",
          "spark.sql.shuffle.partitions",
          "2",
          "spark.sql.session.timeZone",
          "UTC");

  private static final Path SCRATCH =
      Path.of(System.getProperty("cistern.jar")).resolveSibling("spark");
  static final SparkSession SPARK = start();

  private Sparks() {}

  private static SparkSession start() {
    // Each task has two attempts. Kryo, as many clusters have it, is the stricter serializer.
    SparkSession.Builder builder =
        SparkSession.builder()
            .master("local[2,2]")
            .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
            .config("spark.local.dir", SCRATCH.toString())
            .config(
                "spark.sql.warehouse.dir",
                SCRATCH.resolve("warehouse-" + System.nanoTime()).toString())
            .config("spark.sql.streaming.streamingQueryListeners", StreamMetrics.class.getName())
            .config("spark.sql.datetime.java8API.enabled", "true");
    SETTINGS.forEach(builder::config);
    return builder.getOrCreate();
  }

  static Dataset<Row> sql(String query) {
    return SPARK.sql(query);
  }

  /** A DataFrame of SQL rows, such as {@code values("id, name", "(1, 'a'), (2, 'b')")}. */
  static Dataset<Row> values(String columns, String rows) {
    return sql("SELECT * FROM VALUES " + rows + " AS t(" + columns + ")");
  }

  /** A writer with options such as {@code "key=id"}. */
  static DataFrameWriter<Row> writer(Dataset<?> data, String... options) {
    return data.toDF().write().format("cistern").options(options(options));
  }

  static Map<String, String> options(String... settings) {
    return Stream.of(settings)
        .map(text -> text.split("=", 2))
        .collect(toMap(parts -> parts[0], parts -> parts[1], (earlier, later) -> later));
  }

  static void append(Dataset<?> data, String table, String... options) {
    writer(data, options).mode("append").save(table);
  }

  static void overwrite(Dataset<?> data, String table, String... options) {
    writer(data, options).mode("overwrite").save(table);
  }

  static Dataset<Row> load(String table) {
    return SPARK.read().format("cistern").load(table);
  }

  static String lastWriteId() {
    return SPARK.conf().get("spark.cistern.writeId");
  }

  /** Each row as text, such as {@code (1, a)}, in the order of that text. */
  static List<String> rows(Dataset<?> data) {
    return data.toDF().collectAsList().stream().map(Sparks::show).sorted().toList();
  }

  private static String show(@Nullable Object value) {
    Stream<?> parts;
    if (value instanceof Row row) {
      parts = IntStream.range(0, row.size()).mapToObj(row::get);
    } else if (value instanceof scala.collection.Iterable<?> items) {
      parts = Scala.toList(items).stream();
    } else if (value instanceof Product entry) {
      parts = IntStream.range(0, entry.productArity()).mapToObj(entry::productElement);
    } else {
      return value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : "" + value;
    }
    return parts.map(Sparks::show).collect(joining(", ", "(", ")"));
  }

  /** Runs something under one of Spark's settings. */
  static void with(String setting, String value, Runnable action) {
    SPARK.conf().set(setting, value);
    try {
      action.run();
    } finally {
      SPARK.conf().unset(setting);
    }
  }

  /** Waits until something is so. */
  static void await(String what, Callable<Boolean> done) throws Exception {
    Instant deadline = Instant.now().plusSeconds(240);
    while (!done.call()) {
      assertThat(Instant.now()).as(what).isBefore(deadline);
      Thread.sleep(20);
    }
  }

  /** The metrics of each task that something runs. */
  static List<TaskMetrics> tasksOf(Runnable action) throws TimeoutException {
    List<TaskMetrics> tasks = new CopyOnWriteArrayList<>();
    SparkListener listener =
        new SparkListener() {
          @Override
          public void onTaskEnd(SparkListenerTaskEnd end) {
            tasks.add(end.taskMetrics());
          }
        };
    SPARK.sparkContext().listenerBus().waitUntilEmpty();
    SPARK.sparkContext().addSparkListener(listener);
    try {
      action.run();
      SPARK.sparkContext().listenerBus().waitUntilEmpty();
    } finally {
      SPARK.sparkContext().removeSparkListener(listener);
    }
    return tasks;
  }

  /** The files under a directory, which need not exist, but for a table's lock. */
  static List<Path> files(Path directory) {
    try (Stream<Path> all = Files.exists(directory) ? Files.walk(directory) : Stream.empty()) {
      return all.filter(f -> Files.isRegularFile(f) && !f.endsWith("current.lock"))
          .sorted()
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
