package cistern.spark;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.CRC32;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.StreamingQueryProgress;

/** The gauges of one run of a query. One thread at a time updates them, and any may read them. */
final class QueryGauges {
  private static final int LONGEST_NAME = 100;

  final StreamingQuery query;
  final String name;

  private final String prefix;
  private final MetricRegistry registry;
  private final Map<String, AtomicLong> values = new HashMap<>();
  private long rows;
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

  void heard() {
    lastHeard = System.nanoTime();
  }

  void update(StreamingQueryProgress progress) {
    heard();
    // Only a trigger that ran a batch has this time.
    Long millis = progress.durationMs().get("addBatch");
    if (millis != null) {
      rows += progress.numInputRows();
      set("rows", rows);
      set("commitMillis", millis);
    }
  }

  /** With no topics, the lag is unknown. */
  void updateLag(Map<String, Long> byTopic) {
    Map<String, Long> lags = new HashMap<>();
    byTopic.forEach(
        (topic, lag) -> {
          lags.put("topic." + asSegment(topic) + ".lag", lag);
          lags.merge("lag", lag, Long::sum);
        });
    lags.forEach(this::set);
    for (String gauge : List.copyOf(values.keySet())) {
      if (gauge.endsWith("lag") && !lags.containsKey(gauge)) {
        values.remove(gauge);
        registry.remove(prefix + gauge);
      }
    }
  }

  void remove() {
    registry.removeMatching((gauge, metric) -> gauge.startsWith(prefix));
  }

  /** A gauge appears with its first value, so that what is unknown is never reported as zero. */
  private void set(String gauge, long value) {
    AtomicLong known = values.get(gauge);
    if (known != null) {
      known.set(value);
    } else {
      AtomicLong first = new AtomicLong(value);
      values.put(gauge, first);
      registry.register(prefix + gauge, (Gauge<Long>) first::get);
    }
  }
}
