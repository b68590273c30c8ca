package cistern.internal.format;

import static cistern.CisternException.Reason.UNSUPPORTED;

import cistern.internal.Errors;
import java.util.List;

/** What this release understands: SPEC.md, section 12. */
public final class Requirements {
  static final int FORMAT_VERSION = 1;

  /** Keeps a program that would ignore a write's expectations from publishing it. */
  static final String EXPECT = "expect";

  /** Keeps a program that would ignore an overlay from taking its write for an empty table. */
  static final String INCREMENTAL = "incremental";

  private Requirements() {}

  static void checkVersion(long version) {
    if (version < 1) {
      throw Errors.corrupt("there is no format version %d", version);
    }
    if (version > FORMAT_VERSION) {
      throw Errors.of(
          UNSUPPORTED,
          "it has format version %d, and this release reads only up to %d",
          version,
          FORMAT_VERSION);
    }
  }

  /** Refuses any features, which are needed {@code to} "read" or "write". */
  public static void checkFeatures(List<String> features, String to) {
    if (!features.isEmpty()) {
      throw Errors.of(
          UNSUPPORTED,
          "to %s this table takes a later release, with the features %s",
          to,
          features);
    }
  }
}
