package cistern.bench;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Writes traversals from Spark, and reads them back. Its arguments are a directory and a number of
 * rows. A command is an output, and then {@code range}, {@code hash} or {@code read}. An output is
 * a format, or a table of which 2% changes at each write: {@code incremental} or {@code plain}.
 *
 * <p>The jobs {@code features} and {@code layers} write other data in a format, to be read back as
 * the output {@code FORMAT-JOB}. What follows {@code lookup} is a command of {@link SparkLookups}.
 */
public final class SparkJobs {
  private static final int PARTITIONS = 8;

  /** A row of features is about as large as this many traversals. case_jvm.go has the same. */
  private static final int TRAVERSALS_PER_FEATURES = 20;

  private static final String KEY = "edge_id,time,activity_id";

  private final SparkSession spark;
  private final Path directory;
  private final long rows;
  private final Map<String, Integer> writes = new HashMap<>();

  private SparkJobs(Path directory, long rows) {
    this.directory = directory;
    this.rows = rows;
    spark =
        SparkSession.builder()
            .master("local[*]")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", false)
            .config("spark.log.level", "ERROR")
            .config("spark.local.dir", directory.resolve("shuffle").toString())
            // Not INT96, which is slower to write.
            .config("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
            .getOrCreate();
  }

  public static void main(String[] args) throws IOException {
    SparkJobs jobs = new SparkJobs(Path.of(args[0]), Long.parseLong(args[1]));
    try {
      SparkLookups lookups =
          new SparkLookups(jobs.spark, jobs.directory.resolve("lookup"), jobs.rows);
      Commands.serve(
          command -> {
            List<String> words = List.of(command.split(" "));
            return words.get(0).equals("lookup")
                ? lookups.run(words.subList(1, words.size()))
                : jobs.run(words.get(0), words.get(1));
          });
    } finally {
      jobs.spark.stop();
    }
  }

  private long run(String output, String job) {
    String path = directory.resolve(output).toString();
    String format = output.startsWith("parquet") ? "parquet" : "cistern";
    if (job.equals("read")) {
      return spark
          .read()
          .format(format)
          .load(path)
          .selectExpr("bit_xor(xxhash64(*))")
          .head()
          .getLong(0);
    }
    if (job.equals("features")) {
      writeFeatures(format, path + "-features");
    } else if (job.equals("layers")) {
      writeLayers(format, path + "-layers");
    } else if (format.equals("cistern")) {
      (output.equals(format) ? traversals() : revised(writes.merge(output, 1, Integer::sum)))
          .write()
          .format(format)
          .option("incremental", output.equals("incremental"))
          .option("key", KEY)
          .option("partitioner", job)
          .option("partitions", PARTITIONS)
          .mode("overwrite")
          .save(path);
    } else {
      (job.equals("hash")
              ? traversals().repartition(PARTITIONS, col("edge_id"))
              : traversals().repartitionByRange(PARTITIONS, col("edge_id")))
          .sortWithinPartitions("edge_id", "time", "activity_id")
          .write()
          .mode("overwrite")
          .parquet(path);
    }
    return rows;
  }

  /** An id, 40 floats and an embedding of 64 more. */
  private void writeFeatures(String format, String path) {
    List<String> columns = new ArrayList<>(List.of("id"));
    for (int i = 0; i < 40; i++) {
      columns.add("float(hash(id, %d) / 1e9) AS f%d".formatted(i, i));
    }
    columns.add("transform(sequence(100, 163), i -> float(hash(id, i) / 1e9)) AS embedding");
    DataFrameWriter<Row> writer =
        spark
            .range(0, Math.max(1, rows / TRAVERSALS_PER_FEATURES), 1, PARTITIONS)
            .selectExpr(columns.toArray(String[]::new))
            .write()
            .format(format)
            .mode("overwrite");
    (format.equals("cistern") ? writer.option("key", "id") : writer).save(path);
  }

  /**
   * The traversals, under two appends that each change 1% and a delete of another 1%. Parquet has
   * only the rows that result, and so nothing to merge.
   */
  private void writeLayers(String format, String path) {
    Column share = expr("pmod(hash(activity_id), 100)");
    Dataset<Row> changed = traversals().withColumn("secs", expr("secs + 1"));
    if (format.equals("parquet")) {
      traversals()
          .where(share.gt(2))
          .union(changed.where(share.lt(2)))
          .repartitionByRange(PARTITIONS, col("edge_id"))
          .sortWithinPartitions("edge_id", "time", "activity_id")
          .write()
          .mode("overwrite")
          .parquet(path);
      return;
    }
    traversals()
        .write()
        .format(format)
        .option("key", KEY)
        .option("partitions", PARTITIONS)
        .mode("overwrite")
        .save(path);
    for (int layer = 0; layer < 3; layer++) {
      changed
          .where(share.equalTo(layer))
          .write()
          .format(format)
          .option("delete", layer == 2)
          .option("compact", false)
          .mode("append")
          .save(path);
    }
  }

  /** Each day changes 1% of the traversals, and changes back those of the day before. */
  private Dataset<Row> revised(int day) {
    return traversals()
        .withColumn("secs", expr("secs + IF(pmod(hash(activity_id), 100) = " + day + ", 1, 0)"));
  }

  /** Unsorted, and next to free, so that no cost of reading an input evens the race out. */
  private Dataset<Row> traversals() {
    return spark
        .range(rows)
        .selectExpr(
            "pmod(xxhash64(id, 1), " + Math.max(1, rows / 20) + ") AS edge_id",
            "timestamp_seconds(1672531200 + pmod(xxhash64(id, 2), 94694400)) AS time",
            "id AS activity_id",
            "CAST(5 + pmod(hash(id, 3), 600) AS INT) AS secs",
            "array('ride', 'run', 'walk', 'hike', 'swim')[pmod(hash(id, 4), 5)] AS sport",
            "CAST(pmod(hash(id, 5), 3) AS TINYINT) AS purpose",
            "hash(id, 6) > 0 AS forward");
  }
}
