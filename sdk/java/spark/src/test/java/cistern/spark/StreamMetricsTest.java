package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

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
import org.apache.spark.sql.streaming.DataStreamWriter;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The gauges' names and lives. {@link KilledStreamTest} follows them to Graphite. */
@Timeout(300)
class StreamMetricsTest extends TableTest {
  @TempDir private Path scratch;

  @Test
  void theLagRisesWhileABatchIsStuckAndAcrossARestart() throws Exception {
    Topic roads = new Topic("roads");
    Topic dotted = new Topic("bus.gps");
    roads.send(messages(1));
    dotted.send(messages(2));
    goBuild("id,n\n0,0", "--key id");
    go.run("hold", table);
    // One source is used twice, and another is not Kafka.
    Dataset<Row> twice = roads.stream();
    Dataset<Row> files = new Feed(scratch).rows().selectExpr("id", "0L AS n");
    DataStreamWriter<Row> writer =
        Feed.writer(
                files.union(twice).union(twice).union(dotted.stream()),
                scratch.resolve("checkpoint"),
                Map.of())
            .queryName("stuck");
    StreamingQuery query = writer.start(table);
    try {
      await("stuck", Map.of("rows", 0L, "lag", 3L));
      roads.send(messages(5));
      await("stuck", Map.of("lag", 8L, "topic.roads.lag", 6L, "topic.bus_gps_8f9ed807.lag", 2L));
      go.run("release", table);
      await("stuck", Map.of("lag", 0L, "topic.roads.lag", 0L));

      query.stop();
      go.run("hold", table);
      dotted.send(messages(4));
      query = writer.start(table);
      await("stuck", Map.of("rows", 0L, "lag", 4L));
      go.run("release", table);
      await("stuck", Map.of("lag", 0L));
    } finally {
      query.stop();
    }
    Sparks.await(
        "the polling stops",
        () ->
            Thread.getAllStackTraces().keySet().stream()
                .noneMatch(thread -> thread.getName().equals("cistern-lag")));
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
