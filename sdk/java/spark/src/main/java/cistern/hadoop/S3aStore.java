package cistern.hadoop;

import cistern.internal.Limits;
import cistern.internal.Parallel;
import cistern.s3.internal.Failures;
import cistern.s3.internal.S3Objects;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FutureDataInputStreamBuilder;
import org.apache.hadoop.fs.Path;

/** A table on S3 under Apache's S3A, which lends its credentials to the pointer's client. */
final class S3aStore extends S3FileSystemStore {
  private static final int SAMPLE_BYTES = 4;

  private final S3a s3a;
  private final S3aWriting writing;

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
    List<Supplier<byte[]>> reads = List.of(() -> load(name), () -> sample(name));
    List<byte[]> replies;
    try {
      replies = Parallel.map(reads, Supplier::get);
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
    byte[] whole = replies.get(0);
    byte[] sample = replies.get(1);
    if (whole.length >= 2 * SAMPLE_BYTES && sample.length > 0) {
      checkSample(sample, whole);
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
    if (obstacle().isPresent()) {
      super.delete(name);
    } else {
      s3a.objects().delete(key(name));
    }
  }

  @Override
  Optional<String> obstacle() throws IOException {
    return s3a.settings().obstacle();
  }

  @Override
  S3Objects objects() throws IOException {
    return writing.s3a().objects();
  }

  private byte[] load(String name) {
    try (InputStream in = super.open(name)) {
      return in.readNBytes(Limits.METADATA_BYTES + 1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Empty if the read fails, which says nothing of ranges. */
  private byte[] sample(String name) {
    byte[] sample = new byte[SAMPLE_BYTES];
    try {
      read(name, SAMPLE_BYTES, sample);
      return sample;
    } catch (IOException e) {
      return new byte[0];
    }
  }

  /** S3A takes any reply for the bytes that it asked for, and then downloads the rest of it. */
  private void checkSample(byte[] sample, byte[] whole) {
    if (!Arrays.equals(sample, Arrays.copyOfRange(whole, SAMPLE_BYTES, 2 * SAMPLE_BYTES))) {
      throw Failures.ignoresRange(this);
    }
    s3a.servesRanges = true;
  }
}
