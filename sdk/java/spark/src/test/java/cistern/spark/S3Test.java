package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static cistern.spark.Sparks.rows;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.testing.Bucket;
import cistern.testing.MinIo;
import cistern.testing.Proxy;
import java.io.IOException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** S3A set up by options alone, which must reach the driver and the tasks. */
class S3Test {
  private static final String KEY_HEADER = "x-amz-server-side-encryption-aws-kms-key-id";

  @Test
  @Tag("smoke")
  void writesAndReadsEveryType() {
    Bucket bucket = MinIo.newBucket();
    String table = bucket.url("types");
    Dataset<Row> source = Sparks.sql(Texts.resource("all-types.sql"));
    Sparks.writer(source, "key=id", "partitions=2", "fs.s3a.impl.disable.cache=true")
        .options(bucket.settings())
        .save(table);
    bucket.cli().run("verify", table);
    assertThat(Texts.jsonLines(bucket.cli().run("scan", table)))
        .isEqualTo(Texts.jsonLines(Texts.resource("all-types.jsonl")));

    Dataset<Row> stored = SPARK.read().format("cistern").options(bucket.settings()).load(table);
    assertThat(rows(stored)).isEqualTo(rows(source));
    assertThat(stored.queryExecution().toString())
        .contains(table)
        .doesNotContain(bucket.secretKey());
  }

  @Test
  @Tag("smoke")
  void aJobWithNoSettingsKeepsTheTablesKey() throws IOException {
    Bucket bucket = MinIo.newBucket();
    String table = bucket.url("t");
    String withKey = table + "?kms-key=" + MinIo.KMS_KEY;
    bucket.cli().pipe("id\n100", "build", "-", "--to", withKey, "--key", "id");

    // Spark 3.5's AWS SDK sends a KMS key only over HTTPS.
    try (Proxy https = Proxy.https(bucket)) {
      Sparks.writer(SPARK.range(10).toDF(), "partitions=2", "fs.s3a.impl.disable.cache=true")
          .options(https.bucket().settings())
          .mode("append")
          .save(table);
    }
    Runnable allHaveTheKey =
        () ->
            assertThat(bucket.objects())
                .map(key -> bucket.head(key).firstValue(KEY_HEADER).orElse("none for " + key))
                .containsOnly("arn:aws:kms:" + MinIo.KMS_KEY);
    allHaveTheKey.run();
    bucket.cli().run("compact", table, "--full");
    allHaveTheKey.run();
  }
}
