package cistern.hadoop;

import cistern.CisternException.Reason;
import cistern.internal.Errors;
import cistern.internal.format.Names;
import java.io.Closeable;
import java.io.IOException;
import java.util.Optional;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * A table on S3: SPEC.md, section 10.9. A file system moves the data, and {@link S3Objects} the
 * pointer.
 */
abstract sealed class S3Store extends FileSystemStore permits S3aStore, VendorStore {
  private volatile boolean probed;

  S3Store(FileSystem files, Path root) {
    super(files, root);
  }

  /** Names a setting that only the file system's own client can honour. */
  abstract Optional<String> obstacle() throws IOException;

  abstract S3Objects objects() throws IOException;

  /** Looks at the object that the probe has written. */
  void checkProbe(String name) throws IOException {}

  @Override
  public void checkSwap() throws IOException {
    if (probed) {
      return;
    }

    Optional<String> obstacle = obstacle();
    if (obstacle.isPresent()) {
      throw onlyStages("a commit cannot honour " + obstacle.get());
    }
    probe();
    probed = true;
  }

  @Override
  public boolean swapPointer(byte @Nullable [] expected, byte[] replacement) throws IOException {
    try {
      checkSwap();
    } catch (IOException e) {
      throw new UnchangedException(e.getMessage(), e);
    }
    return objects().swap(key(POINTER), expected, replacement);
  }

  final String key(String name) {
    return path(name).toUri().getPath().substring(1);
  }

  private void probe() throws IOException {
    String name = "probe-" + Names.random();
    S3Objects objects = objects();
    objects.createEmpty(key(name));
    Closeable deletion = () -> objects.delete(key(name));
    try (deletion) {
      if (!objects.honoursConditions(key(name))) {
        throw Errors.of(
            Reason.UNSUPPORTED,
            "%s: the server ignores If-None-Match or If-Match on a PUT, so commits would overwrite"
                + " one another",
            this);
      }
      // The two clients could differ, as when only one of them reads AWS_ENDPOINT_URL.
      if (!exists(name)) {
        throw onlyStages(
            "the file system cannot see what a commit would write: set fs.s3a.endpoint");
      }
      checkProbe(name);
    }
  }
}
