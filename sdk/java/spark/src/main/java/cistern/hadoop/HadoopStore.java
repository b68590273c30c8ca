package cistern.hadoop;

import cistern.CisternException;
import cistern.Store;
import cistern.internal.Errors;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Paths;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.UnsupportedFileSystemException;

/**
 * Finds a table as Hadoop finds a path. So a path with no scheme is in {@code fs.defaultFS}, and
 * spaces and percent signs stand for themselves, even in a URL.
 *
 * <p>Tables in local directories and on S3, through S3A or the file systems of Databricks and EMR,
 * can be committed to. Elsewhere they can be read, and writes can be staged.
 */
public final class HadoopStore {
  private static final Pattern PASSWORD = Pattern.compile("^[^/]*//[^/@:]*:(?!\\d*(/|$)).*@");
  private static final Pattern S3_QUERY = Pattern.compile("(?i)^s3[an]?://.*\\?");

  private HadoopStore() {}

  /**
   * The store of a table, which need not exist yet. It needs no closing, and is cheap to open
   * again.
   *
   * @throws CisternException {@code INVALID} for a bad URL, {@code UNSUPPORTED} for client-side
   *     encryption, or {@code STORE} if its file system cannot start
   */
  public static Store open(String url, Configuration conf) {
    Path root = locate(url, conf);
    if (isLocal(root.toUri())) {
      return Store.directory(Paths.get(root.toUri().getPath()));
    }
    try {
      if (S3a.is(fileSystemClass(root, conf))) {
        return new S3aStore(S3a.of(root.toUri(), conf), root);
      }
      FileSystem files = root.getFileSystem(conf);
      return VendorSettings.of(files, root.toUri())
          .<Store>map(settings -> new VendorStore(files, root, settings))
          .orElseGet(() -> new FileSystemStore(files, root));
    } catch (IOException e) {
      throw Errors.store("opening " + root, e);
    }
  }

  /** The absolute URL of a table, which means the same in another process, such as an executor. */
  public static String qualify(String url, Configuration conf) {
    return locate(url, conf).toString();
  }

  private static Path locate(String url, Configuration conf) {
    if (PASSWORD.matcher(url).find()) {
      throw Errors.invalid("a table's URL must not hold a password: put it in Hadoop's settings");
    }
    if (S3_QUERY.matcher(url).find()) { // Hadoop would take it for part of another table's name
      throw Errors.invalid(
          "a table's URL takes no query here: give its encryption in fs.s3a.encryption.*");
    }
    try {
      Path path = new Path(url);
      URI uri = path.toUri();
      if (isLocal(uri.getScheme() == null ? FileSystem.getDefaultUri(conf) : uri)) {
        if (uri.getAuthority() != null && !uri.getAuthority().equals("localhost")) {
          throw Errors.invalid("%s names the host %s: use file:///PATH", url, uri.getAuthority());
        }
        return new Path("file", null, Paths.get(uri.getPath()).toAbsolutePath().toString());
      }
      return uri.getScheme() == null ? FileSystem.get(conf).makeQualified(path) : path;
    } catch (IllegalArgumentException e) {
      throw Errors.invalid("\"%s\" is not a path or a URL: %s", url, e.getMessage());
    } catch (IOException e) {
      throw Errors.store("finding " + url + " in fs.defaultFS", e);
    }
  }

  private static boolean isLocal(URI uri) {
    return "file".equalsIgnoreCase(uri.getScheme());
  }

  private static Class<?> fileSystemClass(Path root, Configuration conf) throws IOException {
    String scheme = root.toUri().getScheme();
    try {
      return FileSystem.getFileSystemClass(scheme, conf);
    } catch (UnsupportedFileSystemException e) {
      String hint = scheme.equals("s3") ? ": use s3a://" : "";
      throw Errors.invalid("%s: Hadoop has no file system for %s://%s", root, scheme, hint);
    } catch (RuntimeException e) {
      String hint = scheme.startsWith("s3") ? ": add the hadoop-aws of this Hadoop's version" : "";
      throw new IOException(e.getMessage() + hint, e);
    }
  }
}
