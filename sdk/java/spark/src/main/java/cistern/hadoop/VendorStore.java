package cistern.hadoop;

import cistern.CisternException.Reason;
import cistern.internal.Errors;
import cistern.s3.internal.Failures;
import cistern.s3.internal.S3Objects;
import java.io.IOException;
import java.util.Optional;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.core.exception.SdkException;

/**
 * A table on S3 under Databricks' or EMR's own file system. Those lend no credentials, so the
 * client that swaps the pointer is made from the settings that their vendors document.
 */
final class VendorStore extends S3FileSystemStore {
  private final VendorSettings settings;
  private @Nullable S3Objects objects;

  VendorStore(FileSystem files, Path root, VendorSettings settings) {
    super(files, root);
    this.settings = settings;
  }

  @Override
  public Upload create(String name) throws IOException {
    refusePrivateEncryption();
    return super.create(name);
  }

  @Override
  public void checkSwap() throws IOException {
    refusePrivateEncryption();
    try {
      super.checkSwap();
    } catch (IOException e) {
      // As under Unity Catalog, whose credentials only the file system has.
      if (Failures.status(e.getCause()) == Failures.FORBIDDEN) {
        throw onlyStages("the driver's own credentials are refused (" + e.getMessage() + ")");
      }
      throw e;
    }
  }

  /** These file systems cannot be lent the table's key, though the bucket's default may be it. */
  @Override
  void checkProbe(String name) throws IOException {
    if (settings.choosesEncryption()) {
      return;
    }
    String kmsKey = objects().kmsKeyOf(key(POINTER));
    if (!kmsKey.isEmpty() && !kmsKey.equals(objects().kmsKeyOf(key(name)))) {
      throw Errors.of(
          Reason.UNSUPPORTED,
          "%s: the table is encrypted with the KMS key %s, and this job's files would not be: give"
              + " the key in the file system's settings",
          this,
          kmsKey);
    }
  }

  @Override
  Optional<String> obstacle() throws IOException {
    return settings.obstacle();
  }

  @Override
  synchronized S3Objects objects() throws IOException {
    if (objects == null) {
      objects = settings.newObjects(credentials());
    }
    return objects;
  }

  private AwsCredentialsProvider credentials() {
    try {
      AwsCredentialsProvider credentials = settings.credentials();
      credentials.resolveCredentials();
      return credentials;
    } catch (IOException | SdkException e) {
      throw onlyStages("the driver has no credentials of its own (" + e.getMessage() + ")");
    }
  }

  private void refusePrivateEncryption() {
    Optional<String> setting = settings.privateEncryption();
    if (setting.isPresent()) {
      throw Errors.of(
          Reason.UNSUPPORTED,
          "%s: %s asks for encryption that a table's other readers could not undo: use SSE-KMS or"
              + " AES256",
          this,
          setting.get());
    }
  }
}
