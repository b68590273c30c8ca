package cistern.write;

import static cistern.CisternException.Reason.CORRUPT;
import static cistern.CisternException.Reason.UNSUPPORTED;

import cistern.CisternException;
import cistern.Layout;
import cistern.Partitioner;
import cistern.Store;
import cistern.internal.catalog.Catalog;
import cistern.internal.format.Manifest;
import cistern.internal.format.RangeIndex;
import cistern.internal.key.SparkHash;
import java.util.List;
import java.util.Optional;

/**
 * Decides how much an incremental rebuild writes, so that the table stays small and quick to read.
 *
 * @param layers the bytes of each compared layer, oldest first, and then of the difference
 * @param freshBytes those of a plain rebuild of the same rows
 */
record IncrementPolicy(List<Long> layers, long freshBytes) {
  private static final int MOST_LAYERS = 8;
  private static final double MOST_GROWTH = 1.5;

  /** A merge for size must leave room to grow, or the next rebuild would have to do it again. */
  private static final double MOST_GROWTH_AFTER_MERGE = 1.4;

  /** How many times its size the table may be read, beyond a little for each partition. */
  private static final int MOST_READS = 8;

  private static final long FREE_BYTES_PER_PARTITION = 16 << 20;

  /** Why the rows should not be compared with the base's at all, if they should not. */
  static Optional<String> obstacle(Store store, Optional<Manifest> base, Plan plan) {
    if (base.isEmpty()) {
      return Optional.of("there was no table");
    } else if (!base.get().schema().equals(plan.schema)) {
      return Optional.of("the key or the columns are not the table's");
    }
    List<RangeIndex> indexes;
    try {
      indexes = new Catalog(store).layers(base.get());
    } catch (CisternException e) {
      if (e.reason() != CORRUPT && e.reason() != UNSUPPORTED) {
        throw e;
      }
      return Optional.of("the table could not be read");
    }
    Optional<String> mismatch = mismatch(plan.layout, indexes.get(0).layout());
    if (mismatch.isEmpty()
        && !plan.isByRange()
        && isTooCostlyToRead(base.get(), indexes, plan.layout)) {
      return Optional.of("the table's layers are partitioned too differently to compare");
    }
    return mismatch;
  }

  private static Optional<String> mismatch(Layout given, Layout table) {
    // By range, the count of partitions is only that of the tasks.
    int partitions =
        given.partitioner() == Partitioner.RANGE ? given.partitions() : table.partitions();
    return mismatch("partitioner", given.partitioner(), table.partitioner())
        .or(() -> mismatch("count of partitions", given.partitions(), partitions))
        .or(() -> mismatch("compression", given.compression(), table.compression()))
        .or(() -> mismatch("block size", given.blockSize(), table.blockSize()));
  }

  private static <T> Optional<String> mismatch(String setting, T given, T table) {
    return given.equals(table)
        ? Optional.empty()
        : Optional.of("the %s is %s, and the table's is %s".formatted(setting, given, table));
  }

  /** Each hashed partition reads all of a layer that is divided otherwise. */
  private static boolean isTooCostlyToRead(Manifest base, List<RangeIndex> indexes, Layout layout) {
    double spare = (double) FREE_BYTES_PER_PARTITION * layout.partitions();
    for (int i = 0; i < indexes.size(); i++) {
      int reads = layout.partitions() / SparkHash.commonPeriod(indexes.get(i).layout(), layout);
      spare += (double) base.layers().get(i).bytes() * (MOST_READS - reads);
    }
    return spare < 0;
  }

  /** How many of the newest compared layers to merge into the difference. */
  int layersToMerge() {
    if (isOverweight()) {
      // A merge is seldom smaller than its largest layer.
      long largest = layers.stream().skip(1).max(Long::compare).orElseThrow();
      return accepts(layers.size() - 2, largest) ? layers.size() - 2 : 0;
    } else if (layers.size() <= MOST_LAYERS) {
      return 0;
    }
    // Taking in older layers that are no larger makes room for days to come.
    int kept = MOST_LAYERS - 1;
    while (kept > 1 && layers.get(kept - 1) <= bytes(kept, layers.size())) {
      kept--;
    }
    return layers.size() - 1 - kept;
  }

  /** Whether to keep a difference that has taken in some layers, rather than write every row. */
  boolean accepts(int merged, long differenceBytes) {
    double growth = isOverweight() ? MOST_GROWTH_AFTER_MERGE : MOST_GROWTH;
    return bytes(0, layers.size() - 1 - merged) + differenceBytes <= growth * freshBytes;
  }

  private boolean isOverweight() {
    return bytes(0, layers.size()) > MOST_GROWTH * freshBytes;
  }

  private long bytes(int from, int to) {
    return layers.subList(from, to).stream().mapToLong(Long::longValue).sum();
  }
}
