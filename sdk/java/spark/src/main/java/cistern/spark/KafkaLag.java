package cistern.spark;

import com.google.gson.Gson;
import com.google.gson.reflect.TypeToken;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.spark.sql.streaming.SourceProgress;

/** Reads how far a query is behind from the offsets in its progress. */
final class KafkaLag {
  /** By topic, and then by partition. */
  private static final TypeToken<Map<String, Map<String, Long>>> OFFSETS = new TypeToken<>() {};

  private static final Gson GSON = new Gson();

  private KafkaLag() {}

  static boolean isKafka(SourceProgress source) {
    return source.description().startsWith("Kafka");
  }

  /**
   * Each topic's latest offsets less those processed. A replay does not ask for the latest, and so
   * has none.
   */
  static Optional<Map<String, Long>> byTopic(SourceProgress source) {
    Map<String, Map<String, Long>> latest = GSON.fromJson(source.latestOffset(), OFFSETS);
    Map<String, Map<String, Long>> processed = GSON.fromJson(source.endOffset(), OFFSETS);
    if (latest == null || processed == null) {
      return Optional.empty();
    }
    Map<String, Long> lags = new TreeMap<>();
    latest.forEach(
        (topic, partitions) ->
            partitions.forEach(
                (partition, offset) -> {
                  long done = processed.getOrDefault(topic, Map.of()).getOrDefault(partition, 0L);
                  lags.merge(topic, Math.max(0, offset - done), Long::sum);
                }));
    return Optional.of(lags);
  }
}
