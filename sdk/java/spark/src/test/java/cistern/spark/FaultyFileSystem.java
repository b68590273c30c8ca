package cistern.spark;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.util.Progressable;
import org.apache.spark.TaskContext;

/** The local file system as faulty://, which lets a test act whenever a task writes. */
final class FaultyFileSystem extends RawLocalFileSystem {
  static final String OPTION = "fs.faulty.impl=" + FaultyFileSystem.class.getName();

  /** Runs on the task's thread, once half the bytes of a write are in the file. */
  interface Fault {
    void strike(TaskContext task) throws IOException;
  }

  static volatile Fault fault = task -> {};

  @Override
  public URI getUri() {
    return URI.create("faulty:///");
  }

  @Override
  public FSDataOutputStream create(
      Path path, boolean overwrite, int buffer, short copies, long block, Progressable progress)
      throws IOException {
    OutputStream file = super.create(path, overwrite, buffer, copies, block, progress);
    OutputStream faulty =
        new FilterOutputStream(file) {
          @Override
          public void write(byte[] bytes, int offset, int length) throws IOException {
            file.write(bytes, offset, length / 2);
            file.flush();
            if (TaskContext.get() != null) {
              fault.strike(TaskContext.get());
            }
            file.write(bytes, offset + length / 2, length - length / 2);
          }
        };
    return new FSDataOutputStream(faulty, null);
  }
}
