package cistern.s3.internal;

import static cistern.s3.internal.Failures.CONFLICT;
import static cistern.s3.internal.Failures.NOT_IMPLEMENTED;
import static cistern.s3.internal.Failures.PRECONDITION_FAILED;
import static cistern.s3.internal.Failures.REQUEST_TIMEOUT;
import static cistern.s3.internal.Failures.TOO_MANY_REQUESTS;
import static cistern.s3.internal.Failures.status;

import cistern.CisternException.Reason;
import cistern.Store;
import cistern.Store.UnchangedException;
import cistern.internal.Errors;
import cistern.internal.format.Names;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.awscore.AwsRequestOverrideConfiguration;
import software.amazon.awssdk.core.ResponseInputStream;
import software.amazon.awssdk.core.SdkPlugin;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.retries.DefaultRetryStrategy;
import software.amazon.awssdk.retries.api.BackoffStrategy;
import software.amazon.awssdk.retries.api.RetryStrategy;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.GetObjectRequest;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;
import software.amazon.awssdk.services.s3.model.PutObjectRequest;
import software.amazon.awssdk.utils.Md5Utils;

/** The requests to one bucket that a commit needs: SPEC.md, section 10.9. */
public final class S3Objects {
  private static final byte[] EMPTY = {};

  /**
   * A swap is sent again only after a reply that says it changed nothing. After the SDK's usual
   * retries, the last reply would not speak for the earlier attempts.
   */
  private static final RetryStrategy WHILE_UNCHANGED =
      DefaultRetryStrategy.standardStrategyBuilder()
          .useClientDefaults(false)
          .circuitBreakerEnabled(false)
          .maxAttempts(6)
          .backoffStrategy(
              BackoffStrategy.exponentialDelayHalfJitter(
                  Duration.ofMillis(100), Duration.ofSeconds(2)))
          .retryOnException(e -> status(e) == CONFLICT || status(e) == TOO_MANY_REQUESTS)
          .build();

  private static final SdkPlugin SWAP_RETRIES =
      client ->
          client.overrideConfiguration(
              client.overrideConfiguration().toBuilder().retryStrategy(WHILE_UNCHANGED).build());

  private final S3Client client;
  private final String bucket;
  private final @Nullable String acl;
  private final Encryption encryption;
  private final Retries retries;

  /** Looks at the probe's object, by its name in the table, while it exists. */
  public interface ProbeCheck {
    void check(String name) throws IOException;
  }

  public S3Objects(
      S3Client client,
      String bucket,
      @Nullable String acl,
      Encryption encryption,
      Retries retries) {
    this.client = client;
    this.bucket = bucket;
    this.acl = acl;
    this.encryption = encryption;
    this.retries = retries;
  }

  /**
   * Proves that the server refuses both a second creation of an object, and a wrong ETag for it.
   *
   * @param keyOf gives the key of a name in the table
   */
  public void probe(Store table, UnaryOperator<String> keyOf, ProbeCheck further)
      throws IOException {
    String name = "probe-" + Names.random();
    String key = keyOf.apply(name);
    // The name is new, so a refusal can only be of a retry, and is no failure.
    accepts(newPut(key, EMPTY).ifNoneMatch("*"));
    Closeable deletion = () -> delete(key);
    try (deletion) {
      if (accepts(newPut(key, EMPTY).ifNoneMatch("*"))
          || accepts(newPut(key, EMPTY).ifMatch('"' + "0".repeat(32) + '"'))) {
        throw Errors.of(
            Reason.UNSUPPORTED,
            "%s: the server ignores If-None-Match or If-Match on a PUT, so commits would overwrite"
                + " one another",
            table);
      }
      further.check(name);
    }
  }

  /** Empty if the object has none, or is absent. */
  public String kmsKeyOf(String key) throws IOException {
    try {
      String kmsKey =
          retries
              .send(
                  attempt ->
                      client.headObject(
                          request ->
                              request
                                  .bucket(bucket)
                                  .key(key)
                                  .overrideConfiguration(attempt.overrides())))
              .ssekmsKeyId();
      return kmsKey == null ? "" : kmsKey;
    } catch (NoSuchKeyException e) {
      return "";
    } catch (SdkException | UncheckedIOException e) {
      throw new IOException(describe("reading", key, e), e);
    }
  }

  public void delete(String key) throws IOException {
    try {
      retries.send(
          attempt ->
              client.deleteObject(
                  request ->
                      request.bucket(bucket).key(key).overrideConfiguration(attempt.overrides())));
    } catch (NoSuchKeyException e) {
      // Some servers say so.
    } catch (SdkException | UncheckedIOException e) {
      throw new IOException(describe("deleting", key, e), e);
    }
  }

  /** As {@link cistern.Store#swapPointer}. */
  public boolean swap(String key, byte @Nullable [] expected, byte[] replacement)
      throws IOException {
    Optional<PutObjectRequest.Builder> put;
    try {
      PutObjectRequest.Builder plain = newPut(key, replacement);
      put = retries.send(attempt -> onCondition(attempt, plain, key, expected));
    } catch (IOException | SdkException | UncheckedIOException e) {
      throw new UnchangedException(describe("reading", key, e), e);
    }
    if (put.isEmpty()) {
      return false;
    }
    try {
      client.putObject(
          put.get()
              .contentType("application/json")
              .overrideConfiguration(
                  lastOnConnection(retries.first()).addPlugin(SWAP_RETRIES).build())
              .build(),
          RequestBody.fromBytes(replacement));
      return true;
    } catch (RuntimeException e) {
      if (status(e) == PRECONDITION_FAILED || e instanceof NoSuchKeyException) {
        return false;
      }
      // A gateway may send 408 when it has tired of waiting for the server.
      boolean rejected = status(e) >= 300 && status(e) < 500 && status(e) != REQUEST_TIMEOUT;
      String message = describe("replacing", key, e);
      throw rejected ? new UnchangedException(message, e) : new IOException(message, e);
    }
  }

  /**
   * Makes a PUT depend on the object's being as expected, unless it already is not. Reading it now
   * also keeps a removed table from being revived, where If-Match would create a missing object.
   */
  private Optional<PutObjectRequest.Builder> onCondition(
      Attempt attempt, PutObjectRequest.Builder put, String key, byte @Nullable [] expected)
      throws IOException {
    GetObjectRequest.Builder get =
        GetObjectRequest.builder()
            .bucket(bucket)
            .key(key)
            .overrideConfiguration(attempt.overrides());
    try (ResponseInputStream<GetObjectResponse> object = client.getObject(get.build())) {
      if (expected == null
          || !Arrays.equals(
              expected, attempt.read(object, body -> body.readNBytes(expected.length + 1)))) {
        return Optional.empty();
      }
      String etag = object.response().eTag();
      if (etag == null || etag.replace("\"", "").isBlank()) {
        throw new IOException("the server sent no ETag");
      }
      encryption.over(Encryption.of(object.response())).applyTo(put);
      return Optional.of(put.ifMatch(etag));
    } catch (NoSuchKeyException e) {
      return expected == null ? Optional.of(put.ifNoneMatch("*")) : Optional.empty();
    }
  }

  private boolean accepts(PutObjectRequest.Builder put) throws IOException {
    try {
      retries.send(
          attempt ->
              client.putObject(
                  put.overrideConfiguration(lastOnConnection(attempt).build()).build(),
                  RequestBody.fromBytes(EMPTY)));
      return true;
    } catch (SdkException | UncheckedIOException e) {
      if (status(e) == PRECONDITION_FAILED) {
        return false;
      }
      String doing =
          status(e) == NOT_IMPLEMENTED ? "commits need conditional PUTs: writing" : "writing";
      throw new IOException(describe(doing, put.build().key(), e), e);
    }
  }

  private PutObjectRequest.Builder newPut(String key, byte[] body) throws IOException {
    PutObjectRequest.Builder put =
        PutObjectRequest.builder()
            .bucket(bucket)
            .key(key)
            .acl(acl)
            .contentMD5(Md5Utils.md5AsBase64(body));
    encryption.applyTo(put);
    return put;
  }

  /** MinIO hangs up after it refuses a PUT, unannounced, which would put the next one in doubt. */
  private static AwsRequestOverrideConfiguration.Builder lastOnConnection(Attempt attempt) {
    return attempt.overrides().toBuilder().putHeader("Connection", "close");
  }

  private String describe(String doing, String key, Exception failure) {
    return Failures.describe(doing, "s3://" + bucket + "/" + key, failure);
  }
}
