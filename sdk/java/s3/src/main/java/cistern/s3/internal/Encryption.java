package cistern.s3.internal;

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
public final class Encryption {
  public static final Encryption NONE = new Encryption("", "", "");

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

  private final boolean bucketKey;

  /** Takes the method as S3A names it. What is empty is left open. */
  public Encryption(String method, String key, String context) {
    this(method, key, context, false);
  }

  private Encryption(String method, String key, String context, boolean bucketKey) {
    this.method = method;
    this.key = key;
    this.context = context;
    this.bucketKey = bucketKey;
  }

  /** What an object has, by the reply to a GET of it. */
  public static Encryption of(GetObjectResponse reply) {
    Encryption found =
        reported(reply.serverSideEncryptionAsString(), reply.ssekmsKeyId(), reply.metadata());
    return new Encryption(
        found.method, found.key, found.context, Boolean.TRUE.equals(reply.bucketKeyEnabled()));
  }

  /** What an object has, by its mode as S3 spells it, its KMS key and its user metadata. */
  public static Encryption reported(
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
  public boolean isCustomerKey() {
    return method.equals("SSE-C");
  }

  /** Fills in what this leaves open from what a table has. */
  public Encryption over(Encryption kept) {
    if (method.isEmpty()) {
      return kept;
    }
    if (!usesKms()) {
      return this;
    }
    return new Encryption(
        method,
        key.isBlank() ? kept.key : key,
        context.isBlank() ? kept.context : context,
        kept.bucketKey);
  }

  public boolean isSameAs(Encryption other) throws IOException {
    return method.equals(other.method)
        && (!usesKms() || key.equals(other.key) && contextPairs().equals(other.contextPairs()));
  }

  /** The settings that ask S3A for this, without the prefix "fs.s3a.". */
  public Map<String, String> settings() throws IOException {
    String pairs =
        contextPairs().entrySet().stream()
            .map(pair -> pair.getKey() + "=" + pair.getValue())
            .collect(joining(","));
    return Map.of(
        "encryption.algorithm", method, "encryption.key", key, "encryption.context", pairs);
  }

  /** Has a PUT ask for this. It may replace the user metadata. */
  public void applyTo(PutObjectRequest.Builder put) throws IOException {
    switch (method) {
      case "" -> {}
      case "AES256" -> put.serverSideEncryption(ServerSideEncryption.AES256);
      case KMS -> applyKms(put, ServerSideEncryption.AWS_KMS);
      case DUAL_KMS -> applyKms(put, ServerSideEncryption.AWS_KMS_DSSE);
      default -> throw new IOException("a commit cannot honour the encryption " + method);
    }
  }

  private boolean usesKms() {
    return method.equals(KMS) || method.equals(DUAL_KMS);
  }

  private void applyKms(PutObjectRequest.Builder put, ServerSideEncryption kind) {
    put.serverSideEncryption(kind).ssekmsKeyId(key.isBlank() ? null : key);
    if (bucketKey && kind == ServerSideEncryption.AWS_KMS) {
      put.bucketKeyEnabled(true);
    }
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
