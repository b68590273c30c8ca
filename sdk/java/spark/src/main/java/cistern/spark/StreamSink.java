package cistern.spark;

import static cistern.internal.Errors.conflict;
import static cistern.internal.Errors.invalid;

import cistern.CisternException;
import cistern.CisternException.Reason;
import cistern.read.Snapshot;
import cistern.write.Duplicates;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.streaming.Sink;
import org.apache.spark.sql.streaming.OutputMode;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Commits each micro-batch of one run of a query, exactly once. docs/streaming.md is its manual.
 */
final class StreamSink implements Sink {
  private static final Logger LOG = LoggerFactory.getLogger(StreamSink.class);

  /** The id in the checkpoint, which Spark gives the query's thread. */
  private static final String QUERY_ID = "sql.streaming.queryId";

  private static final int ATTEMPTS = 4;
  private static final Duration HOLD_POLL = Duration.ofSeconds(1);

  private final Options options;
  private final Location location;

  /** Whether this run has seen one of its batches in the table. */
  private boolean underWay;

  StreamSink(SparkSession spark, Options options, OutputMode mode) {
    options.checkForWrite(SaveMode.Append);
    if (mode.equals(OutputMode.Complete())) {
      throw invalid("the output mode complete would rewrite the table in every batch: use update");
    } else if (mode.equals(OutputMode.Update()) && options.onDuplicate != Duplicates.LAST) {
      throw invalid(
          "the output mode update sends a key again whenever its row changes, so onDuplicate must be last");
    }
    this.options = options;
    this.location = new Location(spark, options);
  }

  @Override
  public void addBatch(long batchId, Dataset<Row> data) {
    String stream =
        options.streamId.orElseGet(
            () -> data.sparkSession().sparkContext().getLocalProperty(QUERY_ID));
    if (!underWay) {
      AddedJar.shareWithStream(data.sparkSession());
    }
    MicroBatch batch = new MicroBatch(data);
    try {
      // Even a replay is computed: that is what saves an operator's state for the next batch.
      batch.compute();
      // Even an empty batch is committed, so that a gap in the numbers always means lost rows.
      commit(batch, stream, BatchNumber.of(batchId, data));
      underWay = true;
    } catch (CisternException e) {
      throw Thread.interrupted() ? stopped(e) : e;
    } finally {
      batch.release();
    }
  }

  private void commit(MicroBatch batch, String stream, BatchNumber number) {
    for (int failures = 0; ; ) {
      Optional<Snapshot> table = released();
      Optional<BatchNumber> last = table.flatMap(t -> t.lastBatch(stream)).map(BatchNumber::new);
      if (last.equals(Optional.of(number))) {
        return;
      }
      checkFollows(last, number);
      try {
        if (new Save(batch.toDataFrame(), null, options, location)
            .runBatch(table, stream, number.value())) {
          return;
        }
      } catch (CisternException e) {
        // The batch's number makes it safe to send again, even if it may have landed.
        boolean passing = e.reason() == Reason.CONFLICT || e.reason() == Reason.COMMIT_UNKNOWN;
        if (!passing || ++failures == ATTEMPTS || Thread.currentThread().isInterrupted()) {
          throw e;
        }
        LOG.warn("Writing batch {} to {} again: {}", number.batchId(), location, e.getMessage());
      }
    }
  }

  /** Refuses a checkpoint and a table that do not go together, since rows would be missing. */
  private void checkFollows(Optional<BatchNumber> last, BatchNumber next) {
    long expected = last.map(number -> number.batchId() + 1).orElse(0L);
    boolean startsAnew = last.isEmpty() && options.streamId.isPresent() && !underWay;
    if (next.batchId() == expected || startsAnew) {
      return;
    }
    String problem =
        next.batchId() < expected
            ? "has this stream up to batch "
                + (expected - 1)
                + ", and the checkpoint is an older copy, or a new one"
            : "lacks this stream's batches from "
                + expected
                + " on, and is an older copy, or another table";
    throw conflict(
        "batch %d is refused, since %s %s: to write from the checkpoint's offsets anyway, give a new streamId",
        next.batchId(), location, problem);
  }

  /** The current version, once the table is not held. */
  private Optional<Snapshot> released() {
    for (boolean logged = false; ; logged = true) {
      Optional<Snapshot> table = location.current();
      if (table.filter(Snapshot::isHeld).isEmpty()) {
        return table;
      } else if (!logged) {
        LOG.warn("{} is held, so its stream waits for `cistern release`", location);
      }
      LockSupport.parkNanos(HOLD_POLL.toNanos());
      if (Thread.currentThread().isInterrupted()) {
        throw conflict("%s is held", location);
      }
    }
  }

  /**
   * Spark stops a query by interrupting it, and takes any other kind of exception for a failure.
   */
  private static UncheckedIOException stopped(CisternException cause) {
    return new UncheckedIOException(cause.getMessage(), new InterruptedIOException());
  }
}
