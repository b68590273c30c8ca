package cistern.spark;

import java.util.Map;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.StreamingQueryListener;

/**
 * Reports each streaming query's Kafka lag, rows and commit time through Spark's metrics system.
 * Name it in {@code spark.sql.streaming.streamingQueryListeners}; docs/streaming.md lists the
 * gauges.
 */
public final class StreamMetrics extends StreamingQueryListener {
  private static final long serialVersionUID = 1;

  private final transient GaugeSource gauges = GaugeSource.of(SparkEnv.get());

  public StreamMetrics() {}

  /** Spark calls this on the query's own thread, before it can have stopped. */
  @Override
  public void onQueryStarted(QueryStartedEvent event) {
    Map<?, ?> running = SparkSession.active().sharedState().activeStreamingQueries();
    StreamingQuery query = (StreamingQuery) running.get(event.id());
    gauges.started(query);
    LagPoller.start(query, lags -> gauges.update(event.runId(), run -> run.updateLag(lags)));
  }

  @Override
  public void onQueryProgress(QueryProgressEvent event) {
    gauges.update(event.progress().runId(), run -> run.update(event.progress()));
  }

  @Override
  public void onQueryIdle(QueryIdleEvent event) {
    gauges.update(event.runId(), QueryGauges::heard);
  }

  @Override
  public void onQueryTerminated(QueryTerminatedEvent event) {
    gauges.ended(event.runId());
  }
}
