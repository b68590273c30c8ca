package cistern.read;

import cistern.Store;
import cistern.internal.format.RangeIndex;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A version that a table serves, or has served. Its layers keep their room in the cache while the
 * table or any snapshot holds it. A single call need not hold it.
 */
final class Served {
  private record CachedLayer(OpenLayer open, Cache.Room room) {}

  /** It is never given to a user, and never closed. */
  final Snapshot snapshot;

  private final Map<RangeIndex, CachedLayer> layers = new IdentityHashMap<>();
  private final AtomicInteger holders = new AtomicInteger(1);

  /** Takes over each layer of {@code before}, which must be held, that has the very same index. */
  Served(Store store, Contents contents, Cache cache, Loader loader, @Nullable Served before) {
    for (RangeIndex index : contents.indexes()) {
      CachedLayer layer = before == null ? null : before.layers.get(index);
      if (layer == null) {
        Cache.Room room = cache.room(OpenLayer.fixedBytes(index));
        Source source = new Source(store, true, loader, leaves -> room.shelf());
        layer = new CachedLayer(OpenLayer.of(source, index), room);
      }
      layers.put(index, layer);
    }
    layers.values().forEach(layer -> layer.room.hold());
    List<OpenLayer> open = contents.indexes().stream().map(i -> layers.get(i).open).toList();
    snapshot = Snapshot.of(store, contents, open, loader);
  }

  /** False if it is too late, as the last holder has let go. */
  boolean hold() {
    return holders.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
  }

  void release() {
    if (holders.decrementAndGet() == 0) {
      layers.values().forEach(layer -> layer.room.release());
    }
  }
}
