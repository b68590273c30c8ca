package cistern.spark;

import com.google.gson.Gson;
import com.google.gson.reflect.TypeToken;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.streaming.StreamingRelationV2;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.read.streaming.MicroBatchStream;
import org.apache.spark.sql.connector.read.streaming.Offset;
import org.apache.spark.sql.connector.read.streaming.ReadLimit;
import org.apache.spark.sql.connector.read.streaming.SupportsAdmissionControl;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * How far a query is behind Kafka now. Its progress cannot say: that has the latest offsets as of
 * the last batch's planning, and by default a batch takes them all. So each source gets a twin,
 * made by the connector from the same options, which is asked only for its latest offsets. It is
 * for one thread.
 */
final class KafkaLag implements AutoCloseable {
  /** By topic, and then by partition. */
  private static final TypeToken<Map<String, Map<String, Long>>> OFFSETS = new TypeToken<>() {};

  private static final Gson GSON = new Gson();

  private final StreamingQuery query;

  /** The Kafka leaves of the query's plan, which has them in the order of its sources. */
  private final List<StreamingRelationV2> relations = new ArrayList<>();

  private final Map<Object, MicroBatchStream> twins = new IdentityHashMap<>();

  KafkaLag(StreamingQuery query) {
    this.query = query;
    Scala.forEachNode(
        (LogicalPlan) Scala.get(query, "analyzedPlan"),
        node -> {
          if (node instanceof StreamingRelationV2 relation
              && relation.table().name().equals("KafkaTable")) {
            relations.add(relation);
          }
        });
  }

  boolean readsKafka() {
    return !relations.isEmpty();
  }

  /**
   * Each topic's latest offsets less those processed, or nothing until the query knows where it
   * starts. It waits for Kafka.
   */
  Map<String, Long> byTopic() {
    openTwins();
    Map<String, Long> lags = new TreeMap<>();
    for (Map.Entry<Object, MicroBatchStream> source : twins.entrySet()) {
      Optional<String> processed = processed(source.getKey()).map(Offset::json);
      if (processed.isEmpty()) {
        return Map.of();
      }
      Map<String, Map<String, Long>> done = GSON.fromJson(processed.get(), OFFSETS);
      latest(source.getValue(), processed.get())
          .forEach(
              (topic, partitions) ->
                  lags.merge(
                      topic, behind(partitions, done.getOrDefault(topic, Map.of())), Long::sum));
    }
    return lags;
  }

  @Override
  public void close() {
    twins.values().forEach(MicroBatchStream::stop);
  }

  /** A query makes its sources after it has started, and may use one in several places. */
  private void openTwins() {
    List<?> sources =
        Scala.seq(query, "sources").stream()
            .filter(source -> source.getClass().getName().contains(".kafka010."))
            .toList();
    for (int i = 0; i < sources.size(); i++) {
      StreamingRelationV2 relation = relations.get(i);
      twins.computeIfAbsent(sources.get(i), source -> twin(relation));
    }
  }

  private MicroBatchStream twin(StreamingRelationV2 relation) {
    Map<String, String> options = new HashMap<>(relation.extraOptions());
    // Where Spark is set to fetch offsets as a consumer, two in one group would share partitions.
    options.remove("kafka.group.id");
    return ((SupportsRead) relation.table())
        .newScanBuilder(new CaseInsensitiveStringMap(options))
        .build()
        .toMicroBatchStream("lag-of-" + query.runId());
  }

  @SuppressWarnings("unchecked")
  private Optional<Offset> processed(Object source) {
    // By the time a batch runs, a restart has its offsets back, and a new source has recorded its
    // start.
    boolean running = Scala.get(query, "lastExecution") != null;
    scala.Option<Offset> committed =
        ((scala.collection.Map<Object, Offset>) Scala.get(query, "committedOffsets")).get(source);
    if (committed.isDefined()) {
      return Optional.of(committed.get());
    }
    return running && source instanceof MicroBatchStream stream
        ? Optional.of(stream.initialOffset())
        : Optional.empty();
  }

  private static Map<String, Map<String, Long>> latest(MicroBatchStream twin, String processed) {
    Offset latest =
        ((SupportsAdmissionControl) twin)
            .latestOffset(twin.deserializeOffset(processed), ReadLimit.allAvailable());
    return latest == null ? Map.of() : GSON.fromJson(latest.json(), OFFSETS);
  }

  private static long behind(Map<String, Long> latest, Map<String, Long> processed) {
    return latest.entrySet().stream()
        .mapToLong(end -> Math.max(0, end.getValue() - processed.getOrDefault(end.getKey(), 0L)))
        .sum();
  }
}
