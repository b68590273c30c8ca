package cistern.internal.format;

import static cistern.internal.Errors.corrupt;

import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The grammar of a table's paths: SPEC.md, section 3. */
public final class Names {
  private static final String NUMBER = "(0|[1-9][0-9]{0,17})";
  private static final Pattern VERSION = Pattern.compile(NUMBER);
  private static final Pattern RANDOM = Pattern.compile("[0-9a-f]{32}");
  private static final Pattern WRITE_ID = Pattern.compile(NUMBER + "-" + RANDOM);
  private static final Pattern MANIFEST = Pattern.compile("manifests/" + WRITE_ID + "\\.manifest");
  private static final Pattern DATA_FILE =
      Pattern.compile("(0|[1-9][0-9]{0,4})-[0-9a-z]{1,64}\\.cst");
  private static final SecureRandom ENTROPY = new SecureRandom();

  private Names() {}

  public static String random() {
    byte[] bits = new byte[16];
    ENTROPY.nextBytes(bits);
    return HexFormat.of().formatHex(bits);
  }

  public static String newWriteId(long version) {
    return version + "-" + random();
  }

  public static String newManifest(long version) {
    return "manifests/" + newWriteId(version) + ".manifest";
  }

  public static String newDataFile(int partition) {
    return partition + "-" + random() + ".cst";
  }

  public static String rangeIndex(String writeId) {
    return inWrite(writeId, "range.index");
  }

  public static String inWrite(String writeId, String name) {
    return "data/" + writeId + "/" + name;
  }

  public static boolean isVersion(String text) {
    return VERSION.matcher(text).matches();
  }

  public static boolean isWriteId(String text) {
    return WRITE_ID.matcher(text).matches();
  }

  public static long versionOfWrite(String writeId) {
    return Long.parseLong(match(WRITE_ID, writeId, "a write id").group(1));
  }

  public static long versionOfManifest(String path) {
    return Long.parseLong(match(MANIFEST, path, "a manifest's path").group(1));
  }

  static String checkWriteId(String text) {
    return match(WRITE_ID, text, "a write id").group();
  }

  static String checkTableId(String text) {
    return match(RANDOM, text, "a table id").group();
  }

  static String checkDataFile(String text) {
    return match(DATA_FILE, text, "a data file's name").group();
  }

  private static Matcher match(Pattern pattern, String text, String what) {
    Matcher matcher = pattern.matcher(text);
    if (!matcher.matches()) {
      throw corrupt("\"%.100s\" is not %s", text, what);
    }
    return matcher;
  }
}
