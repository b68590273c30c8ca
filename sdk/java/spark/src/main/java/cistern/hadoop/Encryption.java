package cistern.hadoop;

import java.io.IOException;
import java.util.Base64;
import software.amazon.awssdk.services.s3.model.GetObjectRequest;
import software.amazon.awssdk.services.s3.model.PutObjectRequest;
import software.amazon.awssdk.services.s3.model.ServerSideEncryption;
import software.amazon.awssdk.utils.Md5Utils;

/** The encryption that S3A asks for. It is no record, which would print its key. */
final class Encryption {
  private static final String CUSTOMER_KEY = "SSE-C";

  private final String method;
  private final String key;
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

  void applyTo(PutObjectRequest.Builder put) throws IOException {
    switch (method) {
      case "" -> {}
      case "AES256" -> put.serverSideEncryption(ServerSideEncryption.AES256);
      case "SSE-KMS" -> applyKms(put, ServerSideEncryption.AWS_KMS);
      case "DSSE-KMS" -> applyKms(put, ServerSideEncryption.AWS_KMS_DSSE);
      case CUSTOMER_KEY ->
          put.sseCustomerAlgorithm("AES256").sseCustomerKey(key).sseCustomerKeyMD5(keyDigest());
      default -> throw new IOException("a commit cannot honour the encryption " + method);
    }
  }

  void applyTo(GetObjectRequest.Builder get) throws IOException {
    if (method.equals(CUSTOMER_KEY)) {
      get.sseCustomerAlgorithm("AES256").sseCustomerKey(key).sseCustomerKeyMD5(keyDigest());
    }
  }

  private void applyKms(PutObjectRequest.Builder put, ServerSideEncryption kind) {
    put.serverSideEncryption(kind)
        .ssekmsKeyId(key.isBlank() ? null : key)
        .ssekmsEncryptionContext(context.isBlank() ? null : context);
  }

  private String keyDigest() throws IOException {
    try {
      return Md5Utils.md5AsBase64(Base64.getDecoder().decode(key));
    } catch (IllegalArgumentException quotesPartOfTheKey) {
      throw new IOException("fs.s3a.encryption.key is not in Base64");
    }
  }
}
