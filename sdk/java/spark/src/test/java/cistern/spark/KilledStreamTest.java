package cistern.spark;

import static org.assertj.core.api.Assertions.assertThat;

import cistern.testing.Bucket;
import cistern.testing.Cli;
import cistern.testing.Graphite;
import cistern.testing.Kafka;
import cistern.testing.MinIo;
import cistern.testing.Proxy;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** PySpark streams from Kafka to MinIO, is killed, and is started again. */
class KilledStreamTest {
  // Each is named for when it is killed, in its second batch, and for its onDuplicate.
  private static final String BEFORE = "before-first";
  private static final String AFTER = "after-last";
  private static final int BATCH = 60;

  private final Bucket bucket = MinIo.newBucket();
  private final Cli go = bucket.cli();
  private final Topic topic = new Topic("killed");
  private final List<Map.Entry<Long, Long>> sent = new ArrayList<>();
  private final Random random = new Random(1);

  @TempDir private Path scratch;

  /** Whether the proxy keeps commits waiting. */
  private volatile boolean paused;

  @Test
  @Timeout(600)
  void theTablesEqualABatchBuildAndGraphiteSeesTheLag() throws Exception {
    send(130);
    try (Proxy proxy = new Proxy(bucket);
        Graphite graphite = new Graphite()) {
      killAroundTheSecondCommits(proxy);
      assertThat(List.of(batches(BEFORE), batches(AFTER))).containsExactly(1L, 1L);
      assertThat(List.of(appends(BEFORE), appends(AFTER))).containsExactly(1L, 2L);

      proxy.every(
          KilledStreamTest::isSwap,
          request -> {
            while (paused) {
              LockSupport.parkNanos(20_000_000);
            }
            return request.forward();
          });
      try (PySpark job = start(proxy, graphite.sparkSettings())) {
        awaitLag(job, graphite, 0);
        paused = true;
        send(200);
        awaitLag(job, graphite, 200);
        paused = false;
        awaitLag(job, graphite, 0);
        // This driver has read all but the first batch.
        job.await(
            "the rows are counted", () -> gauge(graphite, AFTER, "rows") >= sent.size() - BATCH);
        assertThat(gauge(graphite, AFTER, "rows")).isLessThan(sent.size());
        assertThat(gauge(graphite, AFTER, "commitMillis")).isPositive();
      } finally {
        paused = false;
      }
    }

    for (String name : List.of(BEFORE, AFTER)) {
      String choice = name.split("-")[1];
      Map<Long, Long> model = new TreeMap<>();
      sent.forEach(
          m -> model.merge(m.getKey(), m.getValue(), (a, b) -> choice.equals("first") ? a : b));
      String built = scratch.resolve("built-" + choice).toString();
      Sparks.overwrite(topic.read(), built, "key=id", "onDuplicate=" + choice);
      go.run("verify", bucket.url(name));
      assertThat(scan(bucket.url(name)))
          .isEqualTo(scan(built))
          .isEqualTo(
              model.entrySet().stream().map(row -> row.getKey() + "," + row.getValue()).toList());
      assertThat(appends(name)).as("one commit for each batch").isEqualTo(batches(name));
    }
  }

  private void killAroundTheSecondCommits(Proxy proxy) throws Exception {
    Set<String> held = ConcurrentHashMap.newKeySet();
    CompletableFuture<Void> killed = new CompletableFuture<>();
    proxy.every(
        request -> isSwap(request) && batches(tableOf(request)) == 1,
        request -> {
          if (tableOf(request).equals(AFTER)) {
            request.forward();
          }
          held.add(tableOf(request));
          killed.join();
          throw new IOException("the client is dead");
        });
    try (PySpark job = start(proxy, Map.of())) {
      job.await("both commits are held", () -> held.size() == 2);
    } finally {
      killed.complete(null);
    }
  }

  private PySpark start(Proxy proxy, Map<String, String> more) throws IOException {
    Map<String, String> settings = new HashMap<>(more);
    settings.put("spark.master", "local[2]");
    settings.put("spark.sql.streaming.streamingQueryListeners", "cistern.spark.StreamMetrics");
    settings.put("spark.sql.streaming.pollingDelay", "200ms");
    return new PySpark(
        scratch,
        proxy.bucket(),
        settings,
        "stream_topic.py",
        Kafka.address(),
        topic.name(),
        scratch.toString(),
        bucket.url(BEFORE),
        bucket.url(AFTER));
  }

  /** Keys repeat within batches and across them. */
  private void send(int count) {
    List<Map.Entry<Long, Long>> messages =
        LongStream.range(sent.size(), sent.size() + count)
            .mapToObj(n -> Map.entry(random.nextLong(150), n))
            .toList();
    topic.send(messages);
    sent.addAll(messages);
  }

  private static void awaitLag(PySpark job, Graphite graphite, long lag) throws Exception {
    job.await(
        "the lag is " + lag,
        () -> Stream.of(BEFORE, AFTER).allMatch(name -> gauge(graphite, name, "lag") == lag));
  }

  private static long gauge(Graphite graphite, String query, String name) {
    return graphite.latest("test.driver.cistern." + query + "." + name).orElse(-1L);
  }

  /** How many the checkpoint has as finished. */
  private long batches(String name) {
    String[] files = scratch.resolve(name).resolve("commits").toFile().list();
    return files == null ? 0 : Stream.of(files).filter(file -> file.matches("\\d+")).count();
  }

  private long appends(String name) {
    return Texts.jsonLines(go.run("versions", bucket.url(name), "--json")).stream()
        .filter(commit -> commit.get("operation").asText().equals("append"))
        .count();
  }

  private List<String> scan(String table) {
    return go.run("scan", table, "--format", "csv").lines().skip(1).toList();
  }

  private static boolean isSwap(Proxy.Request request) {
    return request.is("PUT", "/current.json");
  }

  private static String tableOf(Proxy.Request request) {
    return request.uri().getPath().split("/")[2];
  }
}
