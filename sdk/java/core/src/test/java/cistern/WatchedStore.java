package cistern;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** A directory that is read by ranges, and calls a test's hooks around each operation. */
class WatchedStore implements Store {
  final Store inner;

  WatchedStore(Path directory) {
    inner = Store.directory(directory);
  }

  void before(String operation, String name) throws IOException {}

  void after(String operation, String name) throws IOException {}

  @Override
  public InputStream open(String name) throws IOException {
    before("open", name);
    return inner.open(name);
  }

  @Override
  public void read(String name, long offset, byte[] into) throws IOException {
    before("read", name);
    inner.read(name, offset, into);
  }

  @Override
  public Upload create(String name) throws IOException {
    before("create", name);
    Upload upload = inner.create(name);
    return new Upload() {
      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        before("write", name);
        upload.write(bytes, offset, length);
      }

      @Override
      public void finish() throws IOException {
        before("finish", name);
        upload.finish();
        after("finish", name);
      }

      @Override
      public void close() throws IOException {
        upload.close();
      }
    };
  }

  @Override
  public void delete(String name) throws IOException {
    before("delete", name);
    inner.delete(name);
  }

  @Override
  public void checkSwap() throws IOException {
    before("check", POINTER);
    inner.checkSwap();
  }

  @Override
  public boolean swapPointer(byte @Nullable [] expected, byte[] replacement) throws IOException {
    before("swap", POINTER);
    boolean swapped = inner.swapPointer(expected, replacement);
    after("swap", POINTER);
    return swapped;
  }
}
