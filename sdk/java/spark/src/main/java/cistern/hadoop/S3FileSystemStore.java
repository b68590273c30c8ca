package cistern.hadoop;

import cistern.s3.internal.S3Objects;
import java.io.IOException;
import java.util.Optional;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * A table on S3: SPEC.md, section 10.9. A file system moves the data, and {@link S3Objects} the
 * pointer.
 */
abstract sealed class S3FileSystemStore extends FileSystemStore permits S3aStore, VendorStore {
  private volatile boolean probed;

  S3FileSystemStore(FileSystem files, Path root) {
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
    objects().probe(this, this::key, this::checkSeen);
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

  private void checkSeen(String name) throws IOException {
    // The two clients could differ, as when only one of them reads AWS_ENDPOINT_URL.
    if (!exists(name)) {
      throw onlyStages("the file system cannot see what a commit would write: set fs.s3a.endpoint");
    }
    checkProbe(name);
  }
}
