package cistern.read;

import cistern.Store;
import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/** Reads from stretches of objects that were fetched ahead, where it can. It writes nothing. */
final class FetchedStore implements Store {
  private final Store store;
  private final Map<String, NavigableMap<Long, byte[]>> stretches = new ConcurrentHashMap<>();

  FetchedStore(Store store) {
    this.store = store;
  }

  /** Keeps the array. */
  void keep(String name, long offset, byte[] stretch) {
    stretches.computeIfAbsent(name, same -> new ConcurrentSkipListMap<>()).put(offset, stretch);
  }

  void forget() {
    stretches.clear();
  }

  @Override
  public void read(String name, long offset, byte[] into) throws IOException {
    int filled = copy(name, offset, into);
    if (filled == 0) {
      store.read(name, offset, into);
    } else if (filled < into.length) {
      byte[] rest = new byte[into.length - filled];
      store.read(name, offset + filled, rest);
      System.arraycopy(rest, 0, into, filled, rest.length);
    }
  }

  /** Fills as much of the array's start as the stretches have, and returns its length. */
  private int copy(String name, long offset, byte[] into) {
    NavigableMap<Long, byte[]> kept = stretches.get(name);
    int filled = 0;
    while (kept != null && filled < into.length) {
      Map.Entry<Long, byte[]> stretch = kept.floorEntry(offset + filled);
      if (stretch == null || stretch.getKey() + stretch.getValue().length <= offset + filled) {
        break;
      }
      int start = (int) (offset + filled - stretch.getKey());
      int length = Math.min(stretch.getValue().length - start, into.length - filled);
      System.arraycopy(stretch.getValue(), start, into, filled, length);
      filled += length;
    }
    return filled;
  }

  @Override
  public InputStream open(String name) throws IOException {
    return store.open(name);
  }

  @Override
  public Upload create(String name) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void delete(String name) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void checkSwap() {
    throw new UnsupportedOperationException();
  }

  @Override
  public boolean swapPointer(byte @Nullable [] expected, byte[] replacement) {
    throw new UnsupportedOperationException();
  }

  @Override
  public String toString() {
    return store.toString();
  }
}
