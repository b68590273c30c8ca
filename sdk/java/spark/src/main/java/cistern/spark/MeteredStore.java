package cistern.spark;

import cistern.Store;
import java.io.IOException;
import java.io.InputStream;
import org.apache.spark.executor.InputMetrics;
import org.jspecify.annotations.Nullable;

/** Counts the bytes that a task reads from data files. */
record MeteredStore(Store store, InputMetrics metrics) implements Store {
  @Override
  public void read(String name, long offset, byte[] into) throws IOException {
    store.read(name, offset, into);
    synchronized (metrics) {
      metrics.incBytesRead(into.length);
    }
  }

  @Override
  public InputStream open(String name) throws IOException {
    return store.open(name);
  }

  @Override
  public Upload create(String name) throws IOException {
    return store.create(name);
  }

  @Override
  public void delete(String name) throws IOException {
    store.delete(name);
  }

  @Override
  public void checkSwap() throws IOException {
    store.checkSwap();
  }

  @Override
  public boolean swapPointer(byte @Nullable [] expected, byte[] replacement) throws IOException {
    return store.swapPointer(expected, replacement);
  }

  @Override
  public String toString() {
    return store.toString();
  }
}
