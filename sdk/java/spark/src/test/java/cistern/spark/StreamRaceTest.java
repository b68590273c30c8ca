package cistern.spark;

import static org.assertj.core.api.Assertions.assertThat;

import cistern.testing.Bucket;
import cistern.testing.Cli;
import cistern.testing.MinIo;
import cistern.testing.Proxy;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Something happens to a table on S3 just as a stream commits to it. */
@Timeout(300)
class StreamRaceTest {
  private final Bucket bucket = MinIo.newBucket();
  private final Cli go = bucket.cli();
  private final String table = bucket.url("t");
  private Proxy proxy;
  private Feed feed;

  @BeforeEach
  void start(@TempDir Path scratch) throws IOException {
    proxy = new Proxy(bucket);
    feed = new Feed(scratch);
  }

  @AfterEach
  void stopProxy() {
    proxy.close();
  }

  @Test
  void aFirstBatchThatLosesToAnotherCreatorIsWrittenAgain() throws Exception {
    proxy.next(
        request -> request.is("PUT", "/current.json"),
        request -> {
          go.pipe("id,name\n1,built", "build", "-", "--to", table, "--key", "id");
          return request.forward();
        });
    feed.add("1,a 2,a");
    drain("first");
    assertThat(rows()).containsExactly("1,built", "2,a");
  }

  @Test
  void aCommitOfUnknownOutcomeThatLandsLateIsNotMadeTwice() throws Exception {
    AtomicReference<Proxy.Request> delayed = new AtomicReference<>();
    proxy.every(
        request -> request.is("PUT", "/current.json"),
        request -> {
          delayed.compareAndSet(null, request);
          if (Arrays.equals(request.body(), delayed.get().body())) {
            return Proxy.Reply.error(500, "InternalError");
          }
          assertThat(delayed.get().forward().status()).isEqualTo(200);
          return request.forward();
        });
    feed.add("1,a");
    drain("error");
    assertThat(rows()).containsExactly("1,a");
    assertThat(go.run("versions", table, "--json").lines()).hasSize(1);
  }

  private void drain(String onDuplicate) throws Exception {
    Map<String, String> options = new HashMap<>(proxy.bucket().settings());
    options.putAll(
        Map.of("key", "id", "onDuplicate", onDuplicate, "fs.s3a.impl.disable.cache", "true"));
    Feed.drain(Feed.writer(feed.rows(), feed.checkpoint, options), table);
  }

  private List<String> rows() {
    go.run("verify", table);
    return go.run("scan", table, "--format", "csv").lines().skip(1).toList();
  }
}
