package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.testing.Kafka;
import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The gauges' names and lives. {@link KilledStreamTest} follows them to Graphite. */
@Timeout(300)
class StreamMetricsTest {
  @TempDir private Path scratch;

  @Test
  void aQueryThatWaitsForAFullerBatchIsIdleAndBehind() throws Exception {
    Topic roads = new Topic("roads");
    Topic dotted = new Topic("bus.gps");
    roads.send(messages(1));
    dotted.send(messages(1));
    Dataset<Row> rows =
        Topic.parsed(
            SPARK
                .readStream()
                .format("kafka")
                .option("kafka.bootstrap.servers", Kafka.address())
                .option("subscribe", "roads,bus.gps")
                .option("startingOffsets", "earliest")
                .option("minOffsetsPerTrigger", 20)
                .load());
    StreamingQuery query =
        Feed.writer(rows, scratch.resolve("checkpoint"), Map.of("key", "id"))
            .queryName("waiting")
            .start(scratch.resolve("table").toString());
    try {
      await("waiting", Map.of("rows", 2L, "lag", 0L, "backlog", 0L));
      roads.send(messages(5));
      dotted.send(messages(7));
      await(
          "waiting",
          Map.of("rows", 2L, "lag", 12L, "topic.roads.lag", 5L, "topic.bus_gps_8f9ed807.lag", 7L));
      roads.send(messages(8));
      await("waiting", Map.of("rows", 22L, "lag", 0L, "topic.roads.lag", 0L));
    } finally {
      query.stop();
    }
  }

  @Test
  void eachRunHasItsOwnGaugesUntilItStops() throws Exception {
    StreamingQuery plain = start(SPARK, "q", "a");
    StreamingQuery longer = start(SPARK, "q2", "b");
    StreamingQuery twin = start(SPARK.newSession(), "q", "c");
    StreamingQuery odd = start(SPARK, "q.é 1\n", "d");
    List<String> others = List.of("q2", "q-" + twin.id(), "q___1__6ac60c6f");
    try {
      plain.stop();
      plain = start(SPARK, "q", "a");
      SPARK.sparkContext().listenerBus().waitUntilEmpty();
      assertThat(gauges("q")).containsOnlyKeys("rows", "silentSeconds");
      plain.stop();
      SPARK.sparkContext().listenerBus().waitUntilEmpty();
      assertThat(gauges("q")).isEmpty();
      others.forEach(name -> assertThat(gauges(name)).as(name).containsKey("rows"));
    } finally {
      for (StreamingQuery query : List.of(plain, longer, twin, odd)) {
        query.stop();
      }
    }
  }

  /** A query that never has a batch. */
  private StreamingQuery start(SparkSession session, String name, String place) throws Exception {
    Path directory = Files.createDirectories(scratch.resolve(place).resolve("input")).getParent();
    Dataset<Row> rows = session.readStream().text(directory.resolve("input").toString());
    return Feed.writer(rows, directory.resolve("checkpoint"), Map.of())
        .queryName(name)
        .start(directory.resolve("table").toString());
  }

  private static void await(String query, Map<String, Long> expected) throws Exception {
    Sparks.await(
        expected.toString(), () -> gauges(query).entrySet().containsAll(expected.entrySet()));
  }

  private static Map<String, Object> gauges(String query) {
    MetricRegistry registry = GaugeSource.of(SparkEnv.get()).metricRegistry();
    return registry.getMetrics().entrySet().stream()
        .filter(gauge -> gauge.getKey().startsWith(query + "."))
        .collect(
            toMap(
                gauge -> gauge.getKey().substring(query.length() + 1),
                gauge -> ((Gauge<?>) gauge.getValue()).getValue()));
  }

  private static List<Map.Entry<Long, Long>> messages(int count) {
    return LongStream.range(0, count).mapToObj(n -> Map.entry(n, n)).toList();
  }
}
