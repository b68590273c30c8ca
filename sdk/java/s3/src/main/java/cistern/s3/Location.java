package cistern.s3;

import cistern.internal.Errors;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Where a table is. The prefix is empty, or ends in a slash. */
record Location(String bucket, String prefix) {
  private static final Pattern URL = Pattern.compile("(?is)s3a?://([^/]*)/*(.*?)/*");
  private static final Pattern BUCKET = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]*");
  private static final Set<String> NOT_NAMES = Set.of("", ".", "..");

  /** Its errors never quote the URL, which may hold a secret. */
  static Location parse(String url) {
    Matcher parts = URL.matcher(url);
    if (!parts.matches()) {
      throw Errors.invalid("an S3 URL starts with s3:// or s3a://");
    }
    if (url.contains("?") || url.contains("#")) {
      throw Errors.invalid(
          "an S3 URL takes no ? or # here: writes keep the encryption that the table has");
    }
    if (!BUCKET.matcher(parts.group(1)).matches()) {
      throw Errors.invalid(
          "an S3 URL is s3://BUCKET/PREFIX, with letters, digits, dots and hyphens in the bucket's"
              + " name, and no user name or password");
    }
    String prefix = parts.group(2);
    if (prefix.isEmpty()) {
      return new Location(parts.group(1), "");
    }
    if (Stream.of(prefix.split("/")).anyMatch(NOT_NAMES::contains)) {
      throw Errors.invalid("an S3 URL's prefix has a part that is empty, \".\" or \"..\"");
    }
    return new Location(parts.group(1), prefix + "/");
  }

  String key(String name) {
    return prefix + name;
  }

  String url(String name) {
    return "s3://" + bucket + "/" + key(name);
  }

  @Override
  public String toString() {
    String folder = url("");
    return folder.substring(0, folder.length() - 1);
  }
}
