package cistern.hadoop;

import cistern.CisternException.Reason;
import cistern.Store;
import cistern.internal.Errors;
import cistern.s3.internal.Encryption;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.Optional;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the S3A that writes to one table. An instance encrypts everything in one way, so keeping
 * the table's encryption may take another than the job's own.
 */
final class S3aWriting {
  private final S3a own;
  private final Path root;
  private @Nullable S3a chosen;
  private @Nullable String lastIndex;

  S3aWriting(S3a own, Path root) {
    this.own = own;
    this.root = root;
  }

  /** Every commit begins by reading the pointer, which another writer may have given a new key. */
  synchronized void noteRead(String name) {
    if (name.equals(Store.POINTER)) {
      chosen = null;
    } else if (name.endsWith("/range.index")) {
      lastIndex = name;
    }
  }

  synchronized S3a s3a() throws IOException {
    if (chosen == null) {
      chosen = choose();
    }
    return chosen;
  }

  private S3a choose() throws IOException {
    Encryption asked = own.encryption();
    if (asked.isCustomerKey()) {
      throw Errors.of(
          Reason.UNSUPPORTED,
          "%s: fs.s3a.encryption.algorithm asks for SSE-C, which a table's other readers could not"
              + " undo: use SSE-KMS or AES256",
          root);
    }
    Encryption wanted = asked.over(tablesEncryption());
    if (wanted.isSameAs(asked)) {
      return own;
    }
    S3a other = own.with(wanted.settings());
    if (!wanted.isSameAs(other.encryption())) {
      throw Errors.of(
          Reason.UNSUPPORTED,
          "%s: this version of S3A cannot write with the table's encryption context",
          root);
    }
    return other;
  }

  /** With no pointer yet, it is that of the staged write that is about to be published. */
  private Encryption tablesEncryption() throws IOException {
    Optional<Encryption> found = encryptionOf(Store.POINTER);
    if (found.isEmpty() && lastIndex != null) {
      found = encryptionOf(lastIndex);
    }
    return found.orElse(Encryption.NONE);
  }

  private Optional<Encryption> encryptionOf(String name) throws IOException {
    try {
      Object head = Reflection.call(own.files(), "getObjectMetadata", new Path(root, name));
      return Optional.of(S3aEncryption.ofHead(head));
    } catch (IOException e) {
      if (e.getCause() instanceof FileNotFoundException) {
        return Optional.empty();
      }
      throw e;
    }
  }
}
