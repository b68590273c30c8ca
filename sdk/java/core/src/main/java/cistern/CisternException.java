package cistern;

import org.jspecify.annotations.Nullable;

/** Any failure of a read or a write. An absent key is not one. */
public final class CisternException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** What kind of failure it is, and so what a caller can do about it. */
  public enum Reason {
    /** The store has no pointer. */
    NO_TABLE,
    /** The version or staged write does not exist, or has expired. */
    NO_VERSION,
    /** An object is missing, short, or not what its reference says. */
    CORRUPT,
    /** The table needs a newer release, or the store cannot commit safely. */
    UNSUPPORTED,
    /** A schema, option, key or row is not allowed. */
    INVALID,
    /** The table, snapshot, scan or writer has been closed. */
    CLOSED,
    /** Two rows of one write have the same key. */
    DUPLICATE_KEY,
    /** The commit was refused, and the table is as it was. */
    CONFLICT,
    /** The commit may have landed. Look for its write id in the table's history. */
    COMMIT_UNKNOWN,
    /** The store failed. */
    STORE,
    /** Too many asynchronous calls are waiting for the store. This one did not start. */
    BUSY
  }

  private final Reason reason;

  public CisternException(Reason reason, String message) {
    this(reason, message, null);
  }

  public CisternException(Reason reason, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.reason = reason;
  }

  public Reason reason() {
    return reason;
  }

  /** The same failure, with a message that starts with where it happened. */
  public CisternException at(String place) {
    return new CisternException(reason, place + ": " + getMessage(), this);
  }
}
