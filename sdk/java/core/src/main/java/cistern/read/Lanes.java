package cistern.read;

import cistern.Layout;
import cistern.Partitioner;
import cistern.cell.Cells;
import cistern.internal.key.Keys;
import cistern.internal.key.SparkHash;

/** The lanes that are, modulo {@code period}, among the {@code count} from {@code first} on. */
record Lanes(int first, int count, int period) {
  static final Lanes ALL = new Lanes(0, 1, 1);

  /** How many a layer has. */
  static int in(Layout layout) {
    return layout.partitioner() == Partitioner.RANGE ? 1 : layout.partitions();
  }

  static int laneOf(Layout layout, Keys keys, Cells key) {
    return in(layout) == 1
        ? 0
        : SparkHash.partition(layout.partitioner(), layout.partitions(), keys, key);
  }

  boolean has(int lane) {
    return atOrAfter(lane) == lane;
  }

  int atOrAfter(int lane) {
    int place = Math.floorMod(lane - first, period);
    return place < count ? lane : lane + period - place;
  }
}
