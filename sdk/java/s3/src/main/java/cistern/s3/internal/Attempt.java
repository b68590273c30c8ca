package cistern.s3.internal;

import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.awscore.AwsRequestOverrideConfiguration;
import software.amazon.awssdk.core.ResponseInputStream;

/** How long one sending of a request may wait: for the reply, and then for more of its body. */
public final class Attempt {
  private final @Nullable Duration patience;
  private final AwsRequestOverrideConfiguration overrides;

  /** Reads a body. Whatever it throws is taken for a fault of the connection. */
  public interface BodyReader<T> {
    T read(InputStream body) throws IOException;
  }

  /** A body broke off or stalled, which says nothing of the object's length. */
  public static final class CutException extends IOException {
    private static final long serialVersionUID = 1;

    final boolean stalled;

    CutException(boolean stalled, IOException cause) {
      super(stalled ? "the reply stalled" : "the reply was cut off: " + cause.getMessage(), cause);
      this.stalled = stalled;
    }
  }

  /** With no patience given, the client's own timeouts apply. */
  Attempt(@Nullable Duration patience) {
    this.patience = patience;
    overrides = AwsRequestOverrideConfiguration.builder().apiCallAttemptTimeout(patience).build();
  }

  Attempt twiceAsPatient() {
    return patience == null ? this : new Attempt(patience.multipliedBy(2));
  }

  /** What the request must carry. */
  public AwsRequestOverrideConfiguration overrides() {
    return overrides;
  }

  /** Reads a reply's body, and closes it. */
  public <T> T read(ResponseInputStream<?> reply, BodyReader<T> reader) throws IOException {
    if (patience == null) {
      try (reply) {
        return reader.read(reply);
      }
    }
    WatchedBody body = new WatchedBody(reply, patience);
    try (body) {
      return reader.read(body);
    } catch (IOException e) {
      throw new CutException(body.hasStalled(), e);
    }
  }
}
