package cistern.hadoop;

import cistern.CisternException;
import cistern.CisternException.Reason;
import cistern.Store;
import cistern.internal.Errors;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.PushbackInputStream;
import java.nio.file.NoSuchFileException;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FutureDataInputStreamBuilder;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.util.functional.FutureIO;
import org.jspecify.annotations.Nullable;

/**
 * A table in any Hadoop file system, none of which can swap the pointer by itself. Each read has a
 * stream of its own, so threads do not wait for one another, and nothing stays open.
 */
sealed class FileSystemStore implements Store permits S3FileSystemStore {
  private static final String READ_POLICY = "fs.option.openfile.read.policy";
  private static final String CANNOT_SWAP =
      "a commit needs a local directory, or S3 through S3A, EMRFS or Databricks";

  private final FileSystem files;
  private final Path root;

  FileSystemStore(FileSystem files, Path root) {
    this.files = files;
    this.root = root;
  }

  @Override
  public InputStream open(String name) throws IOException {
    FSDataInputStream stream = null;
    try {
      // No object is as long as this.
      stream = await(opening(name, Integer.MAX_VALUE).opt(READ_POLICY, "sequential"));
      // An object store may not look for the object until it is read.
      PushbackInputStream found = new PushbackInputStream(stream);
      int first = found.read();
      if (first >= 0) {
        found.unread(first);
      }
      return found;
    } catch (IOException | RuntimeException e) {
      IOUtils.closeStream(stream);
      throw failure(name, e);
    }
  }

  @Override
  public void read(String name, long offset, byte[] into) throws IOException {
    try (FSDataInputStream stream =
        await(opening(name, offset + into.length).opt(READ_POLICY, "random"))) {
      stream.readFully(offset, into);
    } catch (IOException | RuntimeException e) {
      throw failure(name, e);
    }
  }

  @Override
  public Upload create(String name) throws IOException {
    return new FileSystemUpload(files.create(path(name), false), () -> delete(name));
  }

  @Override
  public void delete(String name) throws IOException {
    if (!files.delete(path(name), false) && exists(name)) {
      throw new IOException("could not delete " + path(name));
    }
  }

  @Override
  public void checkSwap() throws IOException {
    throw onlyStages(CANNOT_SWAP);
  }

  @Override
  public boolean swapPointer(byte @Nullable [] expected, byte[] replacement) throws IOException {
    throw onlyStages(CANNOT_SWAP);
  }

  @Override
  public String toString() {
    return root.toString();
  }

  /** Starts to open an object, of which nothing from {@code end} on will be read. */
  FutureDataInputStreamBuilder opening(String name, long end) throws IOException {
    return files.openFile(path(name));
  }

  final Path path(String name) {
    return new Path(root, name);
  }

  final boolean exists(String name) throws IOException {
    return files.exists(path(name));
  }

  final CisternException onlyStages(String why) {
    return Errors.of(
        Reason.UNSUPPORTED,
        "%s, under %s: %s, so only staging works here. Write with publish=false, take the write's id"
            + " from the setting spark.cistern.writeId, and run `cistern publish TABLE ID` where the"
            + " table is an s3:// URL or a directory",
        root,
        files.getClass().getName(),
        why);
  }

  private static FSDataInputStream await(FutureDataInputStreamBuilder opening) throws IOException {
    return FutureIO.awaitFuture(opening.build());
  }

  private IOException failure(String name, Exception cause) {
    if (cause instanceof FileNotFoundException) {
      IOException absent = new NoSuchFileException(path(name).toString());
      absent.initCause(cause);
      return absent;
    }
    // File systems let some of their clients' unchecked exceptions through.
    return cause instanceof IOException checked ? checked : new IOException(cause);
  }
}
