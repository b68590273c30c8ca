package cistern.s3.internal;

import cistern.internal.catalog.Backoff;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.exception.SdkClientException;
import software.amazon.awssdk.core.exception.SdkException;

/**
 * How long to wait for a server, and to keep asking it. The SDK's own retries miss a body that
 * breaks off or stalls, and give up under long throttling.
 */
public final class Retries {
  public static final Retries READS = new Retries(Duration.ofSeconds(2), Duration.ofSeconds(10));

  /** A write waits longer, since its whole body must be sent in the time. */
  public static final Retries WRITES = new Retries(Duration.ofSeconds(15), Duration.ofMinutes(1));

  /** Leaves timeouts and retries to the client's own settings. */
  public static final Retries BY_CLIENT = new Retries(null, Duration.ZERO);

  private static final int LEAST_ATTEMPTS = 3;
  private static final long FIRST_WINDOW_MILLIS = 25;
  private static final long LAST_WINDOW_MILLIS = 2000;

  private final Attempt first;
  private final Duration retryFor;

  /** Sends a request, and reads all of its reply. */
  public interface Request<T> {
    T send(Attempt attempt) throws IOException;
  }

  private Retries(@Nullable Duration patience, Duration retryFor) {
    first = new Attempt(patience);
    this.retryFor = retryFor;
  }

  Attempt first() {
    return first;
  }

  /** Sends a request until it succeeds, or throws its last failure, which may be the SDK's. */
  public <T> T send(Request<T> request) throws IOException {
    long deadline = System.nanoTime() + retryFor.toNanos();
    long window = FIRST_WINDOW_MILLIS;
    Attempt attempt = first;
    for (int attempts = 1; ; attempts++) {
      try {
        return request.send(attempt);
      } catch (RejectedExecutionException e) {
        throw SdkClientException.create("the S3 client is closed", e);
      } catch (IOException | SdkException | UncheckedIOException e) {
        boolean late = attempts >= LEAST_ATTEMPTS && System.nanoTime() - deadline >= 0;
        if (retryFor.isZero() || late || !Failures.mayPass(e) || !Backoff.pause(window)) {
          throw e;
        }
        if (Failures.isStall(e)) {
          attempt = attempt.twiceAsPatient();
        }
        window = Math.min(2 * window, LAST_WINDOW_MILLIS);
      }
    }
  }
}
