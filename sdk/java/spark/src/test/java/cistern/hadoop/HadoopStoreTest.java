package cistern.hadoop;

import static cistern.testing.StoreCalls.ONE;
import static cistern.testing.StoreCalls.assertFails;
import static cistern.testing.StoreCalls.put;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.CisternException.Reason;
import cistern.Store;
import cistern.testing.Bucket;
import cistern.testing.MinIo;
import cistern.testing.StoreCalls;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How a URL leads to a store. */
class HadoopStoreTest {
  private final Configuration conf = new Configuration();

  @ParameterizedTest
  @ValueSource(strings = {"", "file:", "file://", "file://localhost"})
  void aLocalPathIsADirectoryStore(String prefix, @TempDir Path parent) throws IOException {
    Path table = parent.resolve("a b%20c:d#e?f@g");
    Store store = HadoopStore.open(prefix + table + "/", conf);
    put(store, "x", ONE);

    assertThat(table.toFile().list()).containsExactly("x");
    assertThat(store.map("x")).isPresent();
    assertThat(HadoopStore.open(HadoopStore.qualify(prefix + table, conf), conf))
        .hasToString(table.toString());
  }

  @Test
  void aPathWithNoSchemeIsInTheDefaultFileSystem() throws IOException {
    assertThat(HadoopStore.qualify("./a/b", conf))
        .isEqualTo("file:" + Path.of("a/b").toAbsolutePath());

    Bucket bucket = MinIo.newBucket();
    Configuration onS3 = Stores.configure(bucket);
    onS3.set("fs.defaultFS", bucket.url(""));
    put(HadoopStore.open("/a/b", onS3), "x", ONE);
    assertThat(bucket.objects()).containsExactly("a/b/x");
    assertThat(HadoopStore.open("file:/a/b", onS3)).hasToString("/a/b");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "/"})
  void aTableMayBeAWholeBucketAndS3MayMeanS3a(String path) throws IOException {
    Bucket bucket = MinIo.newBucket();
    Configuration mapped = Stores.configure(bucket);
    mapped.set("fs.s3.impl", "org.apache.hadoop.fs.s3a.S3AFileSystem");
    Store store = HadoopStore.open("s3://" + bucket.name() + path, mapped);

    assertThat(store.swapPointer(null, ONE)).isTrue();
    assertThat(StoreCalls.load(store, Store.POINTER)).isEqualTo(ONE);
    assertThat(bucket.objects()).containsExactly(Store.POINTER);
  }

  @Test
  void otherFileSystemsOnlyStage(@TempDir Path table) {
    Store store = HadoopStore.open("other://" + table, OtherFileSystem.configuration());

    assertFails(Reason.UNSUPPORTED, store::checkSwap)
        .hasMessageContainingAll(table.toString(), "publish=false");
    assertFails(Reason.UNSUPPORTED, () -> store.swapPointer(null, ONE));
    assertThat(table).isEmptyDirectory();
  }

  @ParameterizedTest
  @CsvSource({
    "'', empty",
    "s3://bucket/t, use s3a://",
    "nowhere://bucket/t, no file system for nowhere://",
    "s3a:///t, bucket",
    "s3a://bucket/t?kms-key=k, fs.s3a.encryption",
    "file://data/t, file:///PATH",
    "s3a://key:hunter2@bucket/t, password",
    "s3a://key:hunter2/more@bucket/t, password"
  })
  void refusesABadUrl(String url, String advice) {
    assertFails(Reason.INVALID, () -> HadoopStore.open(url, conf))
        .hasMessageContaining(advice)
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void saysWhenS3aIsMissing() {
    conf.set("fs.s3a.impl", "not.on.the.ClassPath");

    assertFails(Reason.STORE, () -> HadoopStore.open("s3a://bucket/t", conf))
        .hasMessageContaining("hadoop-aws");
  }
}
