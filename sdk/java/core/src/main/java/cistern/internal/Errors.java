package cistern.internal;

import cistern.CisternException;
import cistern.CisternException.Reason;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Makes the common exceptions. Users' text goes in the arguments, never in the format. */
public final class Errors {
  private Errors() {}

  public static CisternException of(Reason reason, String format, @Nullable Object... args) {
    return new CisternException(reason, String.format(Locale.ROOT, format, args));
  }

  public static CisternException invalid(String format, @Nullable Object... args) {
    return of(Reason.INVALID, format, args);
  }

  public static CisternException corrupt(String format, @Nullable Object... args) {
    return of(Reason.CORRUPT, format, args);
  }

  public static CisternException conflict(String format, @Nullable Object... args) {
    return of(Reason.CONFLICT, format, args);
  }

  public static CisternException noTable(Object place) {
    return of(Reason.NO_TABLE, "there is no table at %s", place);
  }

  public static CisternException tableClosed() {
    return of(Reason.CLOSED, "the table has been closed");
  }

  public static CisternException store(String doing, IOException cause) {
    return new CisternException(Reason.STORE, doing + ": " + cause, cause);
  }

  /** A failure to read an object that something refers to, which therefore ought to be whole. */
  public static CisternException reading(String name, IOException cause) {
    if (cause instanceof NoSuchFileException || cause instanceof EOFException) {
      String state = cause instanceof EOFException ? " is too short" : " is missing";
      return new CisternException(
          Reason.CORRUPT,
          name + state + ": the table is damaged, or this version has been collected",
          cause);
    }
    return store("reading " + name, cause);
  }
}
