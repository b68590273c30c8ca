package cistern.hadoop;

import cistern.CisternException.Reason;
import cistern.internal.Errors;
import cistern.internal.Limits;
import cistern.internal.format.Names;
import java.io.ByteArrayInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FutureDataInputStreamBuilder;
import org.apache.hadoop.fs.Path;
import org.jspecify.annotations.Nullable;

/** A table on S3: SPEC.md, section 10.9. S3A moves the data, and {@link S3Objects} the pointer. */
final class S3aStore extends FileSystemStore {
  private static final int SAMPLE_BYTES = 4;

  private final S3a s3a;
  private final S3aWriting writing;
  private volatile boolean probed;

  S3aStore(S3a s3a, Path root) {
    super(s3a.files(), root);
    this.s3a = s3a;
    writing = new S3aWriting(s3a, root);
  }

  /**
   * Every reader opens a range index before it reads a data file, and so the server is tried here.
   */
  @Override
  public InputStream open(String name) throws IOException {
    writing.noteRead(name);
    if (s3a.servesRanges || !name.endsWith("/range.index")) {
      return super.open(name);
    }
    // Beside the real read, so that it adds no round trip.
    CompletableFuture<Optional<byte[]>> sample = CompletableFuture.supplyAsync(() -> sample(name));
    byte[] whole;
    try (InputStream in = super.open(name)) {
      whole = in.readNBytes(Limits.METADATA_BYTES + 1);
    } finally {
      sample.join();
    }
    if (whole.length >= 2 * SAMPLE_BYTES) {
      sample.join().ifPresent(got -> checkSample(got, whole));
    }
    return new ByteArrayInputStream(whole);
  }

  /** Told that an object ends where the read does, S3A sends no HEAD, and asks for no more. */
  @Override
  FutureDataInputStreamBuilder opening(String name, long end) throws IOException {
    return super.opening(name, end).withFileStatus(s3a.status(path(name), end));
  }

  @Override
  public Upload create(String name) throws IOException {
    FileSystem files = writing.s3a().files();
    return new FileSystemUpload(files.create(path(name), false), () -> delete(name));
  }

  /** S3A's own delete would put a directory marker in place of a write's last object. */
  @Override
  public void delete(String name) throws IOException {
    if (s3a.settings().obstacle().isPresent()) {
      super.delete(name);
    } else {
      s3a.objects().delete(key(name));
    }
  }

  @Override
  public void checkSwap() throws IOException {
    if (probed) {
      return;
    }

    Optional<String> obstacle = s3a.settings().obstacle();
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
    return writing.s3a().objects().swap(key(POINTER), expected, replacement);
  }

  /** Empty if the read fails, which says nothing of ranges. */
  private Optional<byte[]> sample(String name) {
    byte[] sample = new byte[SAMPLE_BYTES];
    try {
      read(name, SAMPLE_BYTES, sample);
      return Optional.of(sample);
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /** S3A takes any reply for the bytes that it asked for, and then downloads the rest of it. */
  private void checkSample(byte[] sample, byte[] whole) {
    if (!Arrays.equals(sample, Arrays.copyOfRange(whole, SAMPLE_BYTES, 2 * SAMPLE_BYTES))) {
      throw Errors.of(
          Reason.UNSUPPORTED,
          "%s: the server, or a proxy before it, ignores Range on a GET, so no block can be read",
          this);
    }
    s3a.servesRanges = true;
  }

  private void probe() throws IOException {
    String name = "probe-" + Names.random();
    S3Objects objects = writing.s3a().objects();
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
      if (!s3a.files().exists(path(name))) {
        throw onlyStages("S3A cannot see what a commit would write: set fs.s3a.endpoint");
      }
    }
  }

  private String key(String name) {
    return path(name).toUri().getPath().substring(1);
  }
}
