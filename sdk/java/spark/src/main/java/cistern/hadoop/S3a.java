package cistern.hadoop;

import cistern.CisternException.Reason;
import cistern.internal.Errors;
import cistern.s3.internal.Encryption;
import cistern.s3.internal.Retries;
import cistern.s3.internal.S3Objects;
import java.io.IOException;
import java.net.URI;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.UserGroupInformation;
import org.jspecify.annotations.Nullable;

/**
 * One bucket's S3A file system, and a client that acts as it does.
 *
 * <p>The file system is not the one in Hadoop's cache, since how S3A reads is fixed for a whole
 * instance, and its default fetches far more than a block. Its classes are reached by reflection:
 * they name one AWS SDK or the other, and may come from another class loader.
 */
final class S3a {
  private static final String PACKAGE = "org.apache.hadoop.fs.s3a.";
  private static final Map<String, String> OVERRIDES =
      Map.of(
          "input.stream.type", "classic",
          "prefetch.enabled", "false",
          // With "delete", Hadoop 3.3 follows each upload with a request to delete its parents.
          "directory.marker.retention", "keep");
  private static final int MAX_RECENT = 64;
  // Least recently used first. A store may still hold one that is dropped, so none is closed: its
  // threads and connections end when idle.
  private static final Map<List<Object>, S3a> RECENT = new LinkedHashMap<>(16, 0.75f, true);

  private final URI bucket;
  private final Configuration conf;
  private final FileSystem files;
  private final S3aSettings settings;
  private @Nullable S3Objects objects;

  /** Whether the server has been seen to honour {@code Range}. */
  volatile boolean servesRanges;

  private S3a(URI bucket, Configuration given) throws IOException {
    if (S3aSettings.encryptsOnClient(bucket.getHost(), given)) {
      throw Errors.of(
          Reason.UNSUPPORTED,
          "%s: fs.s3a.encryption.algorithm asks for client-side encryption, which a table's other"
              + " readers could not undo: use SSE-KMS or AES256",
          bucket);
    }
    conf = new Configuration(given);
    conf.setBoolean("fs." + bucket.getScheme() + ".impl.disable.cache", true);
    OVERRIDES.forEach((name, value) -> conf.set(S3aSettings.of(bucket.getHost(), name), value));
    this.bucket = bucket;
    try {
      files = FileSystem.get(bucket, conf);
    } catch (RuntimeException | NoClassDefFoundError e) {
      throw new IOException(e);
    }
    settings = new S3aSettings(bucket.getHost(), files.getConf());
  }

  static boolean is(Class<?> fileSystem) {
    return Stream.<Class<?>>iterate(fileSystem, type -> type != null, Class::getSuperclass)
        .anyMatch(type -> type.getName().equals(PACKAGE + "S3AFileSystem"));
  }

  /** The instance for a table's bucket, the current user and these settings. */
  static S3a of(URI table, Configuration conf) throws IOException {
    if (table.getHost() == null) {
      throw Errors.invalid("%s does not start with a bucket whose name S3A accepts", table);
    }
    URI bucket = URI.create(table.getScheme() + "://" + table.getHost());
    List<Object> key =
        List.of(
            bucket,
            UserGroupInformation.getCurrentUser(),
            conf.getPropsWithPrefix("fs."),
            conf.getPropsWithPrefix("hadoop.security.credential."));
    synchronized (RECENT) {
      S3a s3a = RECENT.get(key);
      if (s3a == null) {
        s3a = new S3a(bucket, conf);
        RECENT.put(key, s3a);
      }
      if (RECENT.size() > MAX_RECENT) {
        RECENT.remove(RECENT.keySet().iterator().next());
      }
      return s3a;
    }
  }

  FileSystem files() {
    return files;
  }

  S3aSettings settings() {
    return settings;
  }

  Encryption encryption() throws IOException {
    return S3aEncryption.ofSecrets(Reflection.call(files, "getEncryptionSecrets"));
  }

  /** The instance that differs from this in some settings, named without "fs.s3a.". */
  S3a with(Map<String, String> changes) throws IOException {
    Configuration changed = new Configuration(conf);
    changes.forEach((name, value) -> changed.set(S3aSettings.of(bucket.getHost(), name), value));
    return of(bucket, changed);
  }

  /** The client, which a process that only reads or uploads never starts. */
  synchronized S3Objects objects() throws IOException {
    if (objects == null) {
      Object providers = Reflection.call(files, "shareCredentials", "committing to Cistern tables");
      objects =
          new S3Objects(
              settings.newClient(new BorrowedCredentials(providers)),
              bucket.getHost(),
              settings.acl(),
              encryption(),
              Retries.BY_CLIENT);
    }
    return objects;
  }

  /** A status that claims a length. Before Hadoop 3.3.5, S3A trusts none but its own kind. */
  FileStatus status(Path path, long length) throws IOException {
    try {
      return (FileStatus)
          Class.forName(PACKAGE + "S3AFileStatus", true, files.getClass().getClassLoader())
              .getConstructor(
                  long.class,
                  long.class,
                  Path.class,
                  long.class,
                  String.class,
                  String.class,
                  String.class)
              .newInstance(length, 0L, files.makeQualified(path), 0L, null, null, null);
    } catch (ReflectiveOperationException e) {
      throw Reflection.unknownVersion(e);
    }
  }
}
