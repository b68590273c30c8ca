package cistern.s3;

import static cistern.s3.internal.Failures.BAD_REQUEST;
import static cistern.s3.internal.Failures.FORBIDDEN;
import static cistern.s3.internal.Failures.NOT_FOUND;
import static cistern.s3.internal.Failures.PRECONDITION_FAILED;
import static cistern.s3.internal.Failures.status;

import cistern.internal.format.Names;
import cistern.s3.internal.Attempt;
import cistern.s3.internal.Encryption;
import cistern.s3.internal.Failures;
import cistern.s3.internal.Retries;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import software.amazon.awssdk.awscore.AwsRequestOverrideConfiguration;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.AbortMultipartUploadRequest;
import software.amazon.awssdk.services.s3.model.CompleteMultipartUploadRequest;
import software.amazon.awssdk.services.s3.model.CompletedPart;
import software.amazon.awssdk.services.s3.model.CreateMultipartUploadRequest;
import software.amazon.awssdk.services.s3.model.HeadObjectRequest;
import software.amazon.awssdk.services.s3.model.PutObjectRequest;
import software.amazon.awssdk.services.s3.model.S3Exception;
import software.amazon.awssdk.services.s3.model.UploadPartRequest;
import software.amazon.awssdk.utils.Md5Utils;

/** The requests that make one object, whole or in parts. They borrow the bytes that they send. */
final class NewObject {
  /** The user metadata that says which write made an object. Two may send the same bytes. */
  private static final String TOKEN = "cistern-write";

  private static final String MODE_HEADER = "x-amz-server-side-encryption";

  private final S3Client client;
  private final String url;
  private final String token = Names.random();

  /** All that a PUT says but its body's digest. */
  private final PutObjectRequest object;

  private volatile boolean partsRepeatEncryption;

  NewObject(S3Client client, Location table, String name, Encryption encryption)
      throws IOException {
    this.client = client;
    url = table.url(name);
    PutObjectRequest.Builder put =
        PutObjectRequest.builder().bucket(table.bucket()).key(table.key(name)).ifNoneMatch("*");
    encryption.applyTo(put);
    Map<String, String> metadata = new HashMap<>(put.build().metadata());
    metadata.put(TOKEN, token);
    object = put.metadata(metadata).build();
  }

  void put(byte[] bytes, int length) throws IOException {
    PutObjectRequest.Builder put = object.toBuilder().contentMD5(md5(bytes, length));
    sendLast(
        attempt ->
            client.putObject(
                put.overrideConfiguration(attempt.overrides()).build(), body(bytes, length)));
  }

  /** Starts an upload in parts, and returns its id. */
  String begin() throws IOException {
    CreateMultipartUploadRequest.Builder begin =
        CreateMultipartUploadRequest.builder()
            .bucket(object.bucket())
            .key(object.key())
            .metadata(object.metadata())
            .serverSideEncryption(object.serverSideEncryptionAsString())
            .ssekmsKeyId(object.ssekmsKeyId())
            .ssekmsEncryptionContext(object.ssekmsEncryptionContext())
            .bucketKeyEnabled(object.bucketKeyEnabled());
    return send(attempt ->
            client.createMultipartUpload(begin.overrideConfiguration(attempt.overrides()).build()))
        .uploadId();
  }

  CompletedPart sendPart(String uploadId, int number, byte[] bytes, int length) throws IOException {
    UploadPartRequest.Builder part =
        UploadPartRequest.builder()
            .bucket(object.bucket())
            .key(object.key())
            .uploadId(uploadId)
            .partNumber(number)
            .contentMD5(md5(bytes, length));
    String etag =
        send(continuing(
                overrides ->
                    client.uploadPart(
                        part.overrideConfiguration(overrides).build(), body(bytes, length))))
            .eTag();
    return CompletedPart.builder().partNumber(number).eTag(etag).build();
  }

  void complete(String uploadId, List<CompletedPart> parts) throws IOException {
    CompleteMultipartUploadRequest.Builder complete =
        CompleteMultipartUploadRequest.builder()
            .bucket(object.bucket())
            .key(object.key())
            .uploadId(uploadId)
            .ifNoneMatch("*")
            .multipartUpload(upload -> upload.parts(parts));
    sendLast(
        continuing(
            overrides ->
                client.completeMultipartUpload(complete.overrideConfiguration(overrides).build())));
  }

  void abort(String uploadId) throws IOException {
    AbortMultipartUploadRequest.Builder abort =
        AbortMultipartUploadRequest.builder()
            .bucket(object.bucket())
            .key(object.key())
            .uploadId(uploadId);
    try {
      Retries.READS.send(
          attempt ->
              client.abortMultipartUpload(
                  abort.overrideConfiguration(attempt.overrides()).build()));
    } catch (SdkException | UncheckedIOException e) {
      if (status(e) != NOT_FOUND) {
        throw new IOException(Failures.describe("aborting the upload of", url, e), e);
      }
    }
  }

  private <T> T send(Retries.Request<T> request) throws IOException {
    try {
      return Retries.WRITES.send(request);
    } catch (SdkException | UncheckedIOException e) {
      throw new IOException(Failures.describe("writing", url, e), e);
    }
  }

  /** Sends what makes the object appear. A retry is refused if a reply before it was lost. */
  private void sendLast(Retries.Request<?> request) throws IOException {
    try {
      send(request);
    } catch (IOException e) {
      int status = status(e.getCause());
      if (!((status == PRECONDITION_FAILED || status == NOT_FOUND) && hasLanded())) {
        throw e;
      }
    }
  }

  private boolean hasLanded() throws IOException {
    HeadObjectRequest.Builder head =
        HeadObjectRequest.builder().bucket(object.bucket()).key(object.key());
    try {
      return Retries.READS
          .send(
              attempt -> client.headObject(head.overrideConfiguration(attempt.overrides()).build()))
          .metadata()
          .containsValue(token);
    } catch (SdkException | UncheckedIOException cannotTell) {
      return false;
    }
  }

  /**
   * AWS accepts encryption headers only when an upload starts, but MinIO applies a policy that
   * demands them to every request. So they are repeated once a request without them is refused.
   */
  private <T> Retries.Request<T> continuing(Function<AwsRequestOverrideConfiguration, T> request) {
    return attempt -> {
      if (partsRepeatEncryption) {
        return request.apply(withEncryption(attempt));
      }
      try {
        return request.apply(attempt.overrides());
      } catch (S3Exception denial) {
        if (denial.statusCode() != FORBIDDEN || object.serverSideEncryption() == null) {
          throw denial;
        }
        try {
          T reply = request.apply(withEncryption(attempt));
          partsRepeatEncryption = true;
          return reply;
        } catch (S3Exception e) {
          throw e.statusCode() == BAD_REQUEST ? denial : e;
        }
      }
    };
  }

  private AwsRequestOverrideConfiguration withEncryption(Attempt attempt) {
    AwsRequestOverrideConfiguration.Builder overrides = attempt.overrides().toBuilder();
    overrides.putHeader(MODE_HEADER, object.serverSideEncryptionAsString());
    if (object.ssekmsKeyId() != null) {
      overrides.putHeader(MODE_HEADER + "-aws-kms-key-id", object.ssekmsKeyId());
    }
    return overrides.build();
  }

  private static String md5(byte[] bytes, int length) throws IOException {
    return Md5Utils.md5AsBase64(new ByteArrayInputStream(bytes, 0, length));
  }

  /** The SDK's usual bodies copy the bytes. */
  private static RequestBody body(byte[] bytes, int length) {
    return RequestBody.fromContentProvider(
        () -> new ByteArrayInputStream(bytes, 0, length), length, "application/octet-stream");
  }
}
