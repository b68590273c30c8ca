package cistern.bench;

import cistern.Store;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** A store that is read by ranges, as one on S3 is, so that its blocks are kept on the heap. */
record UnmappedStore(Store inner) implements Store {
  @Override
  public InputStream open(String name) throws IOException {
    return inner.open(name);
  }

  @Override
  public void read(String name, long offset, byte[] into) throws IOException {
    inner.read(name, offset, into);
  }

  @Override
  public Upload create(String name) throws IOException {
    return inner.create(name);
  }

  @Override
  public void delete(String name) throws IOException {
    inner.delete(name);
  }

  @Override
  public void checkSwap() throws IOException {
    inner.checkSwap();
  }

  @Override
  public boolean swapPointer(byte @Nullable [] expected, byte[] replacement) throws IOException {
    return inner.swapPointer(expected, replacement);
  }
}
