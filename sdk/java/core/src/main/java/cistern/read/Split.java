package cistern.read;

import cistern.Column;
import cistern.Layout;
import cistern.Schema;
import cistern.Store;
import cistern.cell.Cells;
import cistern.internal.key.Keys;
import cistern.internal.key.SparkHash;
import java.io.Serializable;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * A share of a scan, for another thread or machine. It carries the entries of the files that it
 * needs, so it reads no manifest, and sees the version that it was made from.
 */
public final class Split implements Serializable {
  private static final long serialVersionUID = 1;

  /**
   * The keys within the ranges that {@code layout} would put in the lanes from {@code firstLane} up
   * to {@code endLane}.
   */
  record Work(
      Schema schema,
      List<Column> columns,
      boolean yieldsDead,
      List<Layer> layers,
      List<KeyRange> ranges,
      Layout layout,
      int firstLane,
      int endLane,
      boolean ordered)
      implements Serializable {}

  private record Sent(Work work, long bytes) implements Serializable {
    private Object readResolve() {
      return new Split(() -> work, bytes);
    }
  }

  /** Files are listed only on use, since every split may need every file of some layer. */
  private final transient Supplier<Work> work;

  private final long bytes;

  Split(Supplier<Work> work, long bytes) {
    this.work = work;
    this.bytes = bytes;
  }

  /** About how much it reads, with any rows of other splits that it must pass over. */
  public long bytes() {
    return bytes;
  }

  /** Its rows: in key order if it is one of some {@link Slices}, and otherwise in none. */
  public Scan open(Store store) {
    Work share = work.get();
    Prefetcher prefetcher =
        new Prefetcher(store, share.schema, share.layers, share.columns, share.yieldsDead);
    Keys keys = prefetcher.view.keys;
    Predicate<Cells> inLanes =
        key -> {
          int lane = Lanes.laneOf(share.layout, keys, key);
          return share.firstLane <= lane && lane < share.endLane;
        };
    boolean hasOtherLanes =
        share.layers.stream()
            .anyMatch(
                layer ->
                    SparkHash.commonPeriod(layer.layout(), share.layout) < Lanes.in(share.layout));
    return new Scan(
        prefetcher.view,
        prefetcher.ahead(share.ranges),
        hasOtherLanes ? inLanes : null,
        share.ordered);
  }

  private Object writeReplace() {
    return new Sent(work.get(), bytes);
  }
}
