package cistern.s3;

import static cistern.s3.internal.Failures.FORBIDDEN;
import static cistern.s3.internal.Failures.RANGE_NOT_SATISFIABLE;
import static cistern.s3.internal.Failures.status;

import cistern.internal.Errors;
import cistern.internal.Limits;
import cistern.s3.internal.Attempt;
import cistern.s3.internal.Encryption;
import cistern.s3.internal.Failures;
import cistern.s3.internal.Retries;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.ResponseInputStream;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.ResponseTransformer;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.GetObjectRequest;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;

/** The GETs of one table's objects. Each is retried together with the reading of its body. */
final class Reads {
  private static final Pattern OBJECT_SIZE = Pattern.compile("/(\\d{1,18})$");
  private static final long UNKNOWN = -1;

  /** By default the SDK leaves a timer on the heap for a minute after each GET. */
  private static final ResponseTransformer<
          GetObjectResponse, ResponseInputStream<GetObjectResponse>>
      AS_STREAM = ResponseTransformer.toInputStream(Duration.ZERO);

  private final S3Client client;
  private final Location table;

  /** A whole object. */
  record Loaded(byte[] bytes, Encryption encryption) {}

  private interface ReplyReader<T> {
    T read(Attempt attempt, ResponseInputStream<GetObjectResponse> reply) throws IOException;
  }

  Reads(S3Client client, Location table) {
    this.client = client;
    this.table = table;
  }

  Loaded whole(String name) throws IOException {
    return get(
        name,
        null,
        (attempt, reply) -> {
          long length = lengthOf(reply.response());
          if (length > Limits.METADATA_BYTES) {
            throw Errors.corrupt(
                "%s is over %d bytes long", table.url(name), Limits.METADATA_BYTES);
          }
          byte[] bytes = attempt.read(reply, body -> readAll(body, length));
          return new Loaded(bytes, Encryption.of(reply.response()));
        });
  }

  void range(String name, long offset, byte[] into) throws IOException {
    if (into.length == 0) {
      return; // HTTP has no empty range.
    }
    get(
        name,
        "bytes=" + span(offset, into.length),
        (attempt, reply) -> {
          checkRange(name, reply.response(), offset, into.length);
          return attempt.read(reply, body -> fill(body, into));
        });
  }

  private <T> T get(String name, @Nullable String range, ReplyReader<T> reader) throws IOException {
    GetObjectRequest.Builder get =
        GetObjectRequest.builder().bucket(table.bucket()).key(table.key(name)).range(range);
    try {
      return Retries.READS.send(
          attempt -> {
            ResponseInputStream<GetObjectResponse> reply =
                client.getObject(get.overrideConfiguration(attempt.overrides()).build(), AS_STREAM);
            try {
              return reader.read(attempt, reply);
            } catch (IOException | RuntimeException e) {
              reply.abort(); // Closing would download the rest.
              throw e;
            }
          });
    } catch (NoSuchKeyException e) {
      throw new NoSuchFileException(table.url(name));
    } catch (Attempt.CutException | SdkException | UncheckedIOException e) {
      if (status(e) == RANGE_NOT_SATISFIABLE) {
        throw new EOFException(table.url(name));
      }
      String hint =
          status(e) == FORBIDDEN ? "; without s3:ListBucket, S3 refuses a missing object too" : "";
      throw new IOException(Failures.describe("reading", table.url(name), e) + hint, e);
    }
  }

  /** Checks by its headers that a reply holds the bytes that were asked for. */
  private void checkRange(String name, GetObjectResponse reply, long offset, int length)
      throws IOException {
    long sent = lengthOf(reply);
    String range = reply.contentRange();
    if (range == null) {
      if (offset == 0 && sent == length) {
        return;
      }
      if (sent != UNKNOWN && sent < offset + length) {
        throw new EOFException(table.url(name));
      }
      throw Failures.ignoresRange(table);
    }
    String asked = span(offset, length);
    if (range.startsWith("bytes " + asked + "/") && (sent == length || sent == UNKNOWN)) {
      return;
    }
    Matcher size = OBJECT_SIZE.matcher(range);
    if (size.find() && Long.parseLong(size.group(1)) < offset + length) {
      throw new EOFException(table.url(name));
    }
    throw new IOException(
        "the server answered a request for bytes %s of %s with \"%s\", of length %s"
            .formatted(asked, table.url(name), range, sent));
  }

  private static String span(long offset, int length) {
    return offset + "-" + (offset + length - 1);
  }

  private static long lengthOf(GetObjectResponse reply) {
    return Objects.requireNonNullElse(reply.contentLength(), UNKNOWN);
  }

  /** With no length to go by, it stops just past the limit, which the caller then refuses. */
  private static byte[] readAll(InputStream body, long length) throws IOException {
    return length == UNKNOWN
        ? body.readNBytes(Limits.METADATA_BYTES + 1)
        : fill(body, new byte[(int) length]);
  }

  private static byte[] fill(InputStream body, byte[] into) throws IOException {
    int count = body.readNBytes(into, 0, into.length);
    if (count < into.length) {
      throw new IOException("it had " + count + " of " + into.length + " bytes");
    }
    return into;
  }
}
