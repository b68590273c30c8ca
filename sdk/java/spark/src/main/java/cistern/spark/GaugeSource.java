package cistern.spark;

import com.codahale.metrics.MetricRegistry;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.WeakHashMap;
import java.util.function.Consumer;
import org.apache.spark.SparkEnv;
import org.apache.spark.metrics.source.Source;
import org.apache.spark.sql.streaming.StreamingQuery;

/**
 * The gauges of all the running queries of one Spark application, whatever their sessions. It is
 * one source, since to remove one for a query Spark would remove every other whose name starts
 * alike.
 */
final class GaugeSource implements Source {
  private static final Map<SparkEnv, GaugeSource> REGISTERED = new WeakHashMap<>();

  private final MetricRegistry registry = new MetricRegistry();
  private final Map<UUID, QueryGauges> byRun = new HashMap<>();

  private GaugeSource() {}

  static synchronized GaugeSource of(SparkEnv application) {
    return REGISTERED.computeIfAbsent(
        application,
        env -> {
          GaugeSource source = new GaugeSource();
          env.metricsSystem().registerSource(source);
          return source;
        });
  }

  @Override
  public String sourceName() {
    return "cistern";
  }

  @Override
  public MetricRegistry metricRegistry() {
    return registry;
  }

  synchronized void started(StreamingQuery query) {
    // News of the last run's end may come after this one's start.
    List.copyOf(byRun.values()).stream()
        .filter(other -> !other.query.isActive() || other.query.id().equals(query.id()))
        .forEach(other -> ended(other.query.runId()));
    String name = query.name() == null ? query.id().toString() : query.name();
    // Only within a session are names sure to differ.
    boolean taken = byRun.values().stream().anyMatch(other -> name.equals(other.name));
    byRun.put(
        query.runId(), new QueryGauges(registry, query, taken ? name + "-" + query.id() : name));
  }

  /** Does nothing if the run has ended. */
  synchronized void update(UUID run, Consumer<QueryGauges> change) {
    Optional.ofNullable(byRun.get(run)).ifPresent(change);
  }

  synchronized void ended(UUID run) {
    Optional.ofNullable(byRun.remove(run)).ifPresent(QueryGauges::remove);
  }
}
