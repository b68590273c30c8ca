package cistern.hadoop;

import cistern.s3.internal.Encryption;
import java.io.IOException;
import java.util.Map;

/** Finds an {@link Encryption} in S3A's own objects. */
final class S3aEncryption {
  private S3aEncryption() {}

  /** Reads S3A's EncryptionSecrets, which in older versions have no context. */
  static Encryption ofSecrets(Object secrets) throws IOException {
    String context = "getEncryptionContext";
    return new Encryption(
        Reflection.text(Reflection.call(secrets, "getEncryptionMethod"), "getMethod"),
        Reflection.text(secrets, "getEncryptionKey"),
        Reflection.has(secrets, context) ? Reflection.text(secrets, context) : "");
  }

  /** Reads the reply to a HEAD, as the AWS SDK of either S3A gives it. */
  static Encryption ofHead(Object head) throws IOException {
    if (Reflection.has(head, "getSSEAlgorithm")) {
      return Encryption.reported(
          Reflection.text(head, "getSSEAlgorithm"),
          Reflection.text(head, "getSSEAwsKmsKeyId"),
          (Map<?, ?>) Reflection.call(head, "getUserMetadata"));
    }
    return Encryption.reported(
        Reflection.text(head, "serverSideEncryptionAsString"),
        Reflection.text(head, "ssekmsKeyId"),
        (Map<?, ?>) Reflection.call(head, "metadata"));
  }
}
