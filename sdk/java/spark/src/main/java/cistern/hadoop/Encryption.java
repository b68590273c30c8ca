package cistern.hadoop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.gson.JsonParser;
import java.io.IOException;
import java.util.Base64;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.PutObjectRequest;
import software.amazon.awssdk.services.s3.model.ServerSideEncryption;

/**
 * The encryption that a job asks for, or that a table has: SPEC.md, section 10.9. It is no record,
 * which would print its key.
 */
final class Encryption {
  static final Encryption NONE = new Encryption("", "", "");

  private static final String KMS = "SSE-KMS";
  private static final String DUAL_KMS = "DSSE-KMS";

  /** S3A's name for each mode that S3 reports. */
  private static final Map<String, String> METHODS =
      Map.of("AES256", "AES256", "aws:kms", KMS, "aws:kms:dsse", DUAL_KMS);

  /** The user metadata that repeats an object's context, which S3 tells no reader. */
  private static final String CONTEXT_METADATA = "cistern-kms-context";

  private final String method;
  private final String key;

  /** JSON in Base64. */
  private final String context;

  Encryption(String method, String key, String context) {
    this.method = method;
    this.key = key;
    this.context = context;
  }

  /** Reads S3A's EncryptionSecrets, which in older versions have no context. */
  static Encryption of(Object secrets) throws IOException {
    String context = "getEncryptionContext";
    return new Encryption(
        Reflection.text(Reflection.call(secrets, "getEncryptionMethod"), "getMethod"),
        Reflection.text(secrets, "getEncryptionKey"),
        Reflection.has(secrets, context) ? Reflection.text(secrets, context) : "");
  }

  /** Reads the reply to a HEAD, as the AWS SDK of either S3A gives it. */
  static Encryption ofHead(Object head) throws IOException {
    if (Reflection.has(head, "getSSEAlgorithm")) {
      return reported(
          Reflection.text(head, "getSSEAlgorithm"),
          Reflection.text(head, "getSSEAwsKmsKeyId"),
          (Map<?, ?>) Reflection.call(head, "getUserMetadata"));
    }
    return reported(
        Reflection.text(head, "serverSideEncryptionAsString"),
        Reflection.text(head, "ssekmsKeyId"),
        (Map<?, ?>) Reflection.call(head, "metadata"));
  }

  private static Encryption reported(
      @Nullable String mode, @Nullable String key, Map<?, ?> metadata) {
    // Servers differ in the case that they give the name.
    String context =
        metadata.entrySet().stream()
            .filter(entry -> CONTEXT_METADATA.equalsIgnoreCase(entry.getKey().toString()))
            .map(entry -> entry.getValue().toString())
            .findAny()
            .orElse("");
    return new Encryption(
        mode == null ? "" : METHODS.getOrDefault(mode, ""), Objects.toString(key, ""), context);
  }

  /** Whether only a holder of the key could read what is written. */
  boolean isCustomerKey() {
    return method.equals("SSE-C");
  }

  /** Fills in what this leaves open from what a table has. */
  Encryption over(Encryption kept) {
    if (method.isEmpty()) {
      return kept;
    }
    if (!usesKms()) {
      return this;
    }
    return new Encryption(
        method, key.isBlank() ? kept.key : key, context.isBlank() ? kept.context : context);
  }

  boolean isSameAs(Encryption other) throws IOException {
    return method.equals(other.method)
        && (!usesKms() || key.equals(other.key) && contextPairs().equals(other.contextPairs()));
  }

  /** The settings that ask S3A for this, without the prefix "fs.s3a.". */
  Map<String, String> settings() throws IOException {
    String pairs =
        contextPairs().entrySet().stream()
            .map(pair -> pair.getKey() + "=" + pair.getValue())
            .collect(joining(","));
    return Map.of(
        "encryption.algorithm", method, "encryption.key", key, "encryption.context", pairs);
  }

  void applyTo(PutObjectRequest.Builder put) throws IOException {
    switch (method) {
      case "" -> {}
      case "AES256" -> put.serverSideEncryption(ServerSideEncryption.AES256);
      case KMS -> applyKms(put, ServerSideEncryption.AWS_KMS);
      case DUAL_KMS -> applyKms(put, ServerSideEncryption.AWS_KMS_DSSE);
      default -> throw new IOException("a commit cannot honour the encryption " + method);
    }
  }

  /** Adds to a PUT what this leaves open and the object that it replaces has. */
  void keep(GetObjectResponse replaced, PutObjectRequest.Builder put) throws IOException {
    Encryption merged =
        over(
            reported(
                replaced.serverSideEncryptionAsString(),
                replaced.ssekmsKeyId(),
                replaced.metadata()));
    merged.applyTo(put);
    if (merged.method.equals(KMS) && Boolean.TRUE.equals(replaced.bucketKeyEnabled())) {
      put.bucketKeyEnabled(true);
    }
  }

  private boolean usesKms() {
    return method.equals(KMS) || method.equals(DUAL_KMS);
  }

  private void applyKms(PutObjectRequest.Builder put, ServerSideEncryption kind) {
    put.serverSideEncryption(kind).ssekmsKeyId(key.isBlank() ? null : key);
    if (!context.isBlank()) {
      put.ssekmsEncryptionContext(context).metadata(Map.of(CONTEXT_METADATA, context));
    }
  }

  private Map<String, String> contextPairs() throws IOException {
    Map<String, String> pairs = new TreeMap<>();
    if (context.isBlank()) {
      return pairs;
    }
    try {
      JsonParser.parseString(new String(Base64.getDecoder().decode(context), UTF_8))
          .getAsJsonObject()
          .entrySet()
          .forEach(pair -> pairs.put(pair.getKey(), pair.getValue().getAsString()));
    } catch (RuntimeException e) {
      throw new IOException("the encryption context is not a JSON object in Base64", e);
    }
    return pairs;
  }
}
