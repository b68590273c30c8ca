package cistern.bench;

import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Joins a few keys to rows of 100 bytes on S3. A command is {@code write}, which makes both formats
 * in a directory; {@code connect ENDPOINT BUCKET KEY SECRET}, once they are uploaded; or {@code
 * join FORMAT COUNT SEED}.
 */
final class SparkLookups {
  private static final int PARTITIONS = 16;

  /** A session of its own keeps the settings for S3 from the other jobs. */
  private final SparkSession spark;

  private final Path directory;
  private final long rows;
  private String bucket = "";

  SparkLookups(SparkSession spark, Path directory, long rows) {
    this.spark = spark.newSession();
    this.directory = directory;
    this.rows = rows;
  }

  long run(List<String> command) {
    switch (command.get(0)) {
      case "write" -> write();
      case "connect" -> connect(command.get(1), command.get(2), command.get(3), command.get(4));
      default -> {
        return join(
            command.get(1), Integer.parseInt(command.get(2)), Long.parseLong(command.get(3)));
      }
    }
    return rows;
  }

  /** A range is sorted already, so each of Parquet's files and row groups has keys of its own. */
  private void write() {
    String parquet = directory.resolve("parquet").toString();
    spark
        .range(0, rows, 1, PARTITIONS)
        .selectExpr("id", "unhex(sha2(string(id), 512) || sha2(string(id), 224)) AS value")
        .write()
        .parquet(parquet);
    spark
        .read()
        .parquet(parquet)
        .write()
        .format("cistern")
        .option("key", "id")
        .option("partitions", PARTITIONS)
        .save(directory.resolve("cistern").toString());
  }

  private void connect(String endpoint, String bucket, String key, String secret) {
    this.bucket = bucket;
    spark.conf().set("fs.s3a.endpoint", endpoint);
    spark.conf().set("fs.s3a.endpoint.region", "us-east-1");
    spark.conf().set("fs.s3a.path.style.access", true);
    spark.conf().set("fs.s3a.access.key", key);
    spark.conf().set("fs.s3a.secret.key", secret);
    spark
        .conf()
        .set(
            "fs.s3a.aws.credentials.provider",
            "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider");
  }

  /** Spark knows that the keys are few, and so broadcasts them, which is its best for Parquet. */
  private long join(String format, int count, long seed) {
    List<Long> ids = new Random(seed).longs(count, 0, rows).boxed().toList();
    Dataset<Row> keys = spark.createDataset(ids, Encoders.LONG()).toDF("id");
    Dataset<Row> table = spark.read().format(format).load("s3a://" + bucket + "/" + format);
    List<Row> joined = keys.join(table, "id").selectExpr("xxhash64(*)").collectAsList();
    if (joined.size() != count) {
      throw new IllegalStateException(format + " found " + joined.size() + " of " + count);
    }
    return joined.stream().mapToLong(row -> row.getLong(0)).sum();
  }
}
