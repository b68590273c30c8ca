package cistern.spark;

import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.slf4j.LoggerFactory;

/**
 * Reports a query's lag for as long as it runs. It has a thread of its own, so that a slow broker
 * delays neither the query nor the other metrics.
 */
final class LagPoller {
  private static final String INTERVAL = "spark.cistern.lagInterval";

  private LagPoller() {}

  /** {@code report} is given each topic's lag, or nothing while that is unknown. */
  static void start(StreamingQuery query, Consumer<Map<String, Long>> report) {
    KafkaLag lag = new KafkaLag(query);
    if (lag.readsKafka()) {
      long millis = SparkEnv.get().conf().getTimeAsMs(INTERVAL, "5s");
      Thread thread = new Thread(() -> poll(query, lag, millis, report), "cistern-lag");
      thread.setDaemon(true);
      thread.start();
    }
  }

  private static void poll(
      StreamingQuery query, KafkaLag lag, long millis, Consumer<Map<String, Long>> report) {
    try (lag) {
      for (boolean failing = false; query.isActive(); ) {
        try {
          report.accept(lag.byTopic());
          failing = false;
        } catch (Exception e) { // Scala throws checked exceptions that it has not declared.
          report.accept(Map.of());
          if (!failing && query.isActive()) {
            LoggerFactory.getLogger(LagPoller.class)
                .warn("The Kafka lag of the query {} is unknown", query.id(), e);
          }
          failing = true;
        }
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
      }
    }
  }
}
