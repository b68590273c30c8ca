package cistern.hadoop;

import cistern.Store.UnchangedException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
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
import software.amazon.awssdk.services.s3.model.S3Exception;
import software.amazon.awssdk.utils.Md5Utils;

/** The requests to one bucket that not every S3A can make: SPEC.md, section 10.9. */
final class S3Objects {
  private static final byte[] EMPTY = {};
  private static final int REQUEST_TIMEOUT = 408;
  private static final int CONFLICT = 409;
  private static final int PRECONDITION_FAILED = 412;
  private static final int TOO_MANY_REQUESTS = 429;
  private static final int NOT_IMPLEMENTED = 501;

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

  /** MinIO hangs up after it refuses a PUT, unannounced, which would put the next one in doubt. */
  private static final AwsRequestOverrideConfiguration LAST_ON_CONNECTION =
      AwsRequestOverrideConfiguration.builder().putHeader("Connection", "close").build();

  private final S3Client client;
  private final String bucket;
  private final @Nullable String acl;
  private final Encryption encryption;

  S3Objects(S3Client client, String bucket, @Nullable String acl, Encryption encryption) {
    this.client = client;
    this.bucket = bucket;
    this.acl = acl;
    this.encryption = encryption;
  }

  /**
   * Makes an empty object under a new name. A refusal can only be of a retry, and is no failure.
   */
  void createEmpty(String key) throws IOException {
    accepts(newPut(key, EMPTY).ifNoneMatch("*").build());
  }

  /** Whether the server refuses both a second creation of an object, and a wrong ETag for it. */
  boolean honoursConditions(String key) throws IOException {
    return !accepts(newPut(key, EMPTY).ifNoneMatch("*").build())
        && !accepts(newPut(key, EMPTY).ifMatch('"' + "0".repeat(32) + '"').build());
  }

  /** Empty if the object has none, or is absent. */
  String kmsKeyOf(String key) throws IOException {
    try {
      String kmsKey = client.headObject(request -> request.bucket(bucket).key(key)).ssekmsKeyId();
      return kmsKey == null ? "" : kmsKey;
    } catch (NoSuchKeyException e) {
      return "";
    } catch (SdkException | UncheckedIOException e) {
      throw new IOException(describe("reading", key, e), e);
    }
  }

  void delete(String key) throws IOException {
    try {
      client.deleteObject(request -> request.bucket(bucket).key(key));
    } catch (NoSuchKeyException e) {
      // Some servers say so.
    } catch (SdkException | UncheckedIOException e) {
      throw new IOException(describe("deleting", key, e), e);
    }
  }

  /** As {@link cistern.Store#swapPointer}. */
  boolean swap(String key, byte @Nullable [] expected, byte[] replacement) throws IOException {
    Optional<PutObjectRequest.Builder> put;
    try {
      put = onCondition(newPut(key, replacement), key, expected);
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
              .overrideConfiguration(LAST_ON_CONNECTION.toBuilder().addPlugin(SWAP_RETRIES).build())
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
      PutObjectRequest.Builder put, String key, byte @Nullable [] expected) throws IOException {
    GetObjectRequest.Builder get = GetObjectRequest.builder().bucket(bucket).key(key);
    try (ResponseInputStream<GetObjectResponse> object = client.getObject(get.build())) {
      if (expected == null || !Arrays.equals(expected, object.readNBytes(expected.length + 1))) {
        return Optional.empty();
      }
      String etag = object.response().eTag();
      if (etag == null || etag.replace("\"", "").isBlank()) {
        throw new IOException("the server sent no ETag");
      }
      encryption.keep(object.response(), put);
      return Optional.of(put.ifMatch(etag));
    } catch (NoSuchKeyException e) {
      return expected == null ? Optional.of(put.ifNoneMatch("*")) : Optional.empty();
    }
  }

  private boolean accepts(PutObjectRequest put) throws IOException {
    try {
      client.putObject(put, RequestBody.fromBytes(EMPTY));
      return true;
    } catch (SdkException | UncheckedIOException e) {
      if (status(e) == PRECONDITION_FAILED) {
        return false;
      }
      String doing =
          status(e) == NOT_IMPLEMENTED ? "commits need conditional PUTs: writing" : "writing";
      throw new IOException(describe(doing, put.key(), e), e);
    }
  }

  private PutObjectRequest.Builder newPut(String key, byte[] body) throws IOException {
    PutObjectRequest.Builder put =
        PutObjectRequest.builder()
            .bucket(bucket)
            .key(key)
            .acl(acl)
            .contentMD5(Md5Utils.md5AsBase64(body))
            .overrideConfiguration(LAST_ON_CONNECTION);
    encryption.applyTo(put);
    return put;
  }

  private String describe(String doing, String key, Exception failure) {
    return doing + " s3://" + bucket + "/" + key + ": " + failure.getMessage();
  }

  /** The status of the reply that a failure reports, or 0 if there was none. */
  private static int status(Throwable failure) {
    return failure instanceof S3Exception reply ? reply.statusCode() : 0;
  }
}
