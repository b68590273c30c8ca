package cistern.write;

import cistern.Column;
import cistern.Store;
import cistern.read.Query;
import cistern.read.Row;
import cistern.read.Snapshot;
import java.lang.ref.SoftReference;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Finds the old rows for a {@link Comparison}. A version's range indexes grow with its partitions,
 * so a process reads them once for a write, and not for each of its partitions.
 */
final class ComparedRows {
  /** By write id. Nobody tells a worker that a write has ended, so the collector decides. */
  private static final Map<String, SoftReference<Snapshot>> OPENED = new ConcurrentHashMap<>();

  private ComparedRows() {}

  /** A partition's rows that the query matches, by key, with their cells in stored order. */
  static Iterator<Row> read(Plan plan, Store store, int partition, Query query) {
    // Planning one undivided slice reads nothing from the store that opened the snapshot.
    return table(plan, store).slices(plan.layout, partition, query, Long.MAX_VALUE).stream()
        .findFirst()
        .map(only -> only.split().open(store).iterator())
        .orElse(Collections.emptyIterator());
  }

  private static Snapshot table(Plan plan, Store store) {
    SoftReference<Snapshot> kept = OPENED.get(plan.writeId);
    Snapshot table = kept == null ? null : kept.get();
    if (table == null) {
      List<String> stored = plan.check().shape.columns().stream().map(Column::name).toList();
      table = Snapshot.open(store, String.valueOf(plan.comparedVersion)).select(stored);
      OPENED.values().removeIf(other -> other.refersTo(null));
      OPENED.put(plan.writeId, new SoftReference<>(table));
    }
    return table;
  }
}
