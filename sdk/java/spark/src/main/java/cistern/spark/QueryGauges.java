package cistern.spark;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.apache.spark.sql.streaming.SourceProgress;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.StreamingQueryProgress;

/** The gauges of one run of a query. One thread at a time updates them, and any may read them. */
final class QueryGauges {
  private static final int LONGEST_NAME = 100;

  final StreamingQuery query;
  final String name;

  private final String prefix;
  private final MetricRegistry registry;
  private final Map<String, Long> values = new ConcurrentHashMap<>();
  private final Map<String, Long> topics = new HashMap<>();
  private long rows;
  private long lastBatch = -1;
  private volatile long lastHeard = System.nanoTime();

  QueryGauges(MetricRegistry registry, StreamingQuery query, String name) {
    this.registry = registry;
    this.query = query;
    this.name = name;
    prefix = asSegment(name) + ".";
    set("rows", 0);
    registry.register(
        prefix + "silentSeconds",
        (Gauge<Long>) () -> TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - lastHeard));
  }

  /** Text as one part of a name, which no sink could misread. Texts that differ stay apart. */
  private static String asSegment(String text) {
    String safe = text.replaceAll("[^A-Za-z0-9_-]", "_");
    if (safe.equals(text) && text.length() <= LONGEST_NAME) {
      return text;
    }
    CRC32 crc = new CRC32();
    crc.update(text.getBytes(StandardCharsets.UTF_8));
    return safe.substring(0, Math.min(safe.length(), LONGEST_NAME))
        + "_"
        + HexFormat.of().toHexDigits((int) crc.getValue());
  }

  void update(StreamingQueryProgress progress) {
    lastHeard = System.nanoTime();
    // Only a trigger that ran a batch has this time.
    Long millis = progress.durationMs().get("addBatch");
    if (millis != null && progress.batchId() > lastBatch) {
      lastBatch = progress.batchId();
      rows += progress.numInputRows();
      set("rows", rows);
      set("commitMillis", millis);
    }
    updateLag(Stream.of(progress.sources()).filter(KafkaLag::isKafka).toList());
  }

  void remove() {
    registry.removeMatching((gauge, metric) -> gauge.startsWith(prefix));
  }

  private void updateLag(List<SourceProgress> sources) {
    List<Optional<Map<String, Long>>> lags = sources.stream().map(KafkaLag::byTopic).toList();
    if (lags.isEmpty() || lags.contains(Optional.empty())) {
      return;
    }
    // A topic that has gone has nothing left to read.
    topics.replaceAll((topic, lag) -> 0L);
    lags.forEach(
        source ->
            source.orElseThrow().forEach((topic, lag) -> topics.merge(topic, lag, Long::sum)));
    topics.forEach((topic, lag) -> set("topic." + asSegment(topic) + ".lag", lag));
    long lag = topics.values().stream().mapToLong(Long::longValue).sum();
    set("lag", lag);
    set("backlog", lag + sources.stream().mapToLong(SourceProgress::numInputRows).sum());
  }

  /** A gauge appears with its first value, so that what is unknown is never reported as zero. */
  private void set(String gauge, long value) {
    if (values.put(gauge, value) == null) {
      registry.register(prefix + gauge, (Gauge<Long>) () -> values.get(gauge));
    }
  }
}
