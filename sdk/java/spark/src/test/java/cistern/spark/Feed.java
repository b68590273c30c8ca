package cistern.spark;

import static cistern.spark.Sparks.SPARK;

import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.DataStreamWriter;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.Trigger;

/** A stream of CSV files, one to a batch, and its checkpoint. */
final class Feed {
  final Path checkpoint;

  private final Path input;
  private int files;

  Feed(Path scratch) throws IOException {
    checkpoint = scratch.resolve("checkpoint");
    input = Files.createDirectories(scratch.resolve("input"));
  }

  /** Adds batches such as {@code "1,a 2,b"}. */
  void add(String... batches) throws IOException {
    for (String rows : batches) {
      Path file = Files.writeString(input.resolveSibling("next"), rows.replace(' ', '\n') + "\n");
      Files.setLastModifiedTime(file, FileTime.fromMillis(1000L * ++files));
      Files.move(file, input.resolve(files + ".csv"));
    }
  }

  Dataset<Row> rows() {
    return SPARK
        .readStream()
        .schema("id long, name string")
        .option("maxFilesPerTrigger", 1)
        .csv(input.toString());
  }

  /** A writer with options such as {@code "key=id"}. */
  DataStreamWriter<Row> writer(Dataset<Row> rows, String... options) {
    return writer(rows, checkpoint, Sparks.options(options));
  }

  static DataStreamWriter<Row> writer(
      Dataset<Row> rows, Path checkpoint, Map<String, String> options) {
    DataStreamWriter<Row> writer = rows.writeStream().format("cistern");
    try {
      // What this returns differs between the lines of Spark, so it cannot be linked to.
      Method option = writer.getClass().getMethod("option", String.class, String.class);
      option.invoke(writer, "checkpointLocation", checkpoint.toString());
      for (Map.Entry<String, String> each : options.entrySet()) {
        option.invoke(writer, each.getKey(), each.getValue());
      }
    } catch (ReflectiveOperationException e) {
      throw new AssertionError(e);
    }
    return writer;
  }

  /** Runs a query until it has written all that there is. */
  StreamingQuery drain(String table, String... options) throws Exception {
    return drain(writer(rows(), options), table);
  }

  static StreamingQuery drain(DataStreamWriter<Row> writer, String table) throws Exception {
    StreamingQuery query = writer.trigger(Trigger.AvailableNow()).start(table);
    query.awaitTermination();
    return query;
  }

  /** Leaves the checkpoint as a driver would that died before its entry in one of the logs. */
  void forget(String log, int batch) throws IOException {
    Files.delete(checkpoint.resolve(log).resolve("" + batch));
    Files.deleteIfExists(checkpoint.resolve(log).resolve("." + batch + ".crc"));
  }
}
