package cistern.internal;

/** How an edition is named and stored: SPEC.md, section 10.13. */
public final class Edition {
  /** The metadata key that has it. */
  public static final String KEY = "cistern.edition";

  /** What comes before it in the name of a version. */
  public static final String PREFIX = "edition=";

  private Edition() {}

  public static boolean isName(String text) {
    return !text.isEmpty()
        && text.length() <= Limits.EDITION_BYTES
        && text.chars().allMatch(c -> c >= '!' && c <= '~');
  }

  public static String checkName(String text) {
    if (!isName(text)) {
      throw Errors.invalid(
          "the edition \"%.300s\" must be 1 to %d printable ASCII characters, with no space",
          text, Limits.EDITION_BYTES);
    }
    return text;
  }
}
