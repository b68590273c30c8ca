package cistern.hadoop;

import cistern.Store;
import java.io.Closeable;
import java.io.IOException;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.StreamCapabilities;
import org.apache.hadoop.io.IOUtils;

/** An object on its way through a Hadoop stream, which does the buffering. */
final class FileSystemUpload implements Store.Upload {
  private final FSDataOutputStream stream;
  private final Closeable deletion;
  private boolean ended;

  FileSystemUpload(FSDataOutputStream stream, Closeable deletion) {
    this.stream = stream;
    this.deletion = deletion;
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    stream.write(bytes, offset, length);
  }

  @Override
  public void finish() throws IOException {
    if (ended) {
      throw new IOException("the upload has already ended");
    }
    ended = true;
    try (stream) {
      // On HDFS, closing alone does not reach the disks.
      if (stream.hasCapability(StreamCapabilities.HSYNC)) {
        stream.hsync();
      }
    }
  }

  @Override
  public void close() throws IOException {
    if (ended) {
      return;
    }
    ended = true;
    // A task that is killed is interrupted, and clients then send nothing.
    boolean interrupted = Thread.interrupted();
    try {
      discard();
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void discard() throws IOException {
    if (stream.hasCapability(StreamCapabilities.ABORTABLE_STREAM)) {
      // On an object store, closing would publish the bytes so far.
      IOException failure = stream.abort().anyCleanupException();
      if (failure != null) {
        throw failure;
      }
    } else {
      IOUtils.closeStream(stream);
      deletion.close();
    }
  }
}
