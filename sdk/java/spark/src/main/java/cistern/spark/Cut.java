package cistern.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A place in the order of keys: just below, or just above, all that start with some values. So with
 * no values it is below, or above, every key.
 *
 * @param values as they are stored: each a {@code Long} or a {@code byte[]}
 */
record Cut(List<Object> values, boolean above) implements Comparable<Cut>, Serializable {
  static final Cut BOTTOM = new Cut(List.of(), false);
  static final Cut TOP = new Cut(List.of(), true);

  static Cut below(Object value) {
    return new Cut(List.of(value), false);
  }

  static Cut above(Object value) {
    return new Cut(List.of(value), true);
  }

  static Cut min(Cut a, Cut b) {
    return a.compareTo(b) <= 0 ? a : b;
  }

  static Cut max(Cut a, Cut b) {
    return a.compareTo(b) >= 0 ? a : b;
  }

  /** This cut of a later column, among the keys that start with a prefix. */
  Cut within(List<Object> prefix) {
    List<Object> joined = new ArrayList<>(prefix);
    joined.addAll(values);
    return new Cut(joined, above);
  }

  /** How many leading values two cuts have in common. */
  int shared(Cut other) {
    int most = Math.min(values.size(), other.values.size());
    int count = 0;
    while (count < most && compare(values.get(count), other.values.get(count)) == 0) {
      count++;
    }
    return count;
  }

  @Override
  public int compareTo(Cut other) {
    int shared = shared(other);
    if (shared < values.size() && shared < other.values.size()) {
      return compare(values.get(shared), other.values.get(shared));
    }
    return Integer.compare(side(shared), other.side(shared));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Cut cut
        && above == cut.above
        && Arrays.deepEquals(values.toArray(), cut.values.toArray());
  }

  @Override
  public int hashCode() {
    return 2 * Arrays.deepHashCode(values.toArray()) + (above ? 1 : 0);
  }

  /** Where it lies among the keys that start with its first values: below, within or above. */
  private int side(int leading) {
    if (leading < values.size()) {
      return 0;
    }
    return above ? 1 : -1;
  }

  private static int compare(Object a, Object b) {
    return a instanceof byte[] bytes
        ? Arrays.compareUnsigned(bytes, (byte[]) b)
        : Long.compare((Long) a, (Long) b);
  }
}
