package cistern.s3.internal;

import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import cistern.internal.Threads;
import java.io.FilterInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicLong;
import software.amazon.awssdk.core.ResponseInputStream;

/**
 * A reply's body, whose connection is broken if it stalls. The SDK's timeouts end at the headers.
 */
final class WatchedBody extends FilterInputStream {
  /** This much must arrive in each period, so that a trickle counts as a stall. */
  private static final int PROGRESS_BYTES = 16 << 10;

  private static final ScheduledThreadPoolExecutor TIMER = newTimer();

  private final ResponseInputStream<?> reply;
  private final AtomicLong arrived = new AtomicLong();
  private final Future<?> watch;
  private volatile boolean stalled;

  WatchedBody(ResponseInputStream<?> reply, Duration period) {
    super(reply);
    this.reply = reply;
    long nanos = period.toNanos();
    watch = TIMER.scheduleWithFixedDelay(this::check, nanos, nanos, NANOSECONDS);
  }

  private static ScheduledThreadPoolExecutor newTimer() {
    ScheduledThreadPoolExecutor timer =
        new ScheduledThreadPoolExecutor(1, Threads.daemons("cistern-s3-timer"));
    timer.setRemoveOnCancelPolicy(true);
    timer.setKeepAliveTime(1, MINUTES);
    timer.allowCoreThreadTimeOut(true);
    return timer;
  }

  boolean hasStalled() {
    return stalled;
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    int count = reply.read(into, offset, length);
    arrived.addAndGet(Math.max(count, 0));
    return count;
  }

  /** Closing reads what is left of the body, and so is watched too. */
  @Override
  public void close() throws IOException {
    try {
      reply.close();
    } finally {
      watch.cancel(false);
    }
  }

  private void check() {
    if (arrived.getAndSet(0) < PROGRESS_BYTES) {
      stalled = true;
      reply.abort();
    }
  }
}
