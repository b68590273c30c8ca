package cistern.s3;

import cistern.Store;
import cistern.s3.internal.Encryption;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The table's encryption, as seen in replies: SPEC.md, section 10.9. Every commit begins by reading
 * the pointer, so this costs no request, and notices a change by another writer.
 */
final class KeptEncryption {
  private boolean soughtPointer;
  private @Nullable Encryption pointer;
  private Encryption lastIndex = Encryption.NONE;

  /** Notes what an object has, or with null that it is absent. */
  synchronized void note(String name, @Nullable Encryption found) {
    if (name.equals(Store.POINTER)) {
      soughtPointer = true;
      pointer = found;
    } else if (found != null && name.endsWith("/range.index")) {
      lastIndex = found;
    }
  }

  /**
   * Empty until the pointer has been looked for. With no pointer, it is that of the write that is
   * about to be published.
   */
  synchronized Optional<Encryption> get() {
    return soughtPointer ? Optional.of(pointer == null ? lastIndex : pointer) : Optional.empty();
  }
}
