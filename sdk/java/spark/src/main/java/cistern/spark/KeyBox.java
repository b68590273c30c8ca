package cistern.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;

/** The keys whose every column lies in an interval of its own. */
record KeyBox(List<Interval> columns) implements Serializable {
  /** What lies between two cuts: values of one column, or whole keys. */
  record Interval(Cut low, Cut high) implements Serializable {
    static final Interval ALL = new Interval(Cut.BOTTOM, Cut.TOP);
    static final Interval BELOW_ALL = new Interval(Cut.BOTTOM, Cut.BOTTOM);
    static final Interval ABOVE_ALL = new Interval(Cut.TOP, Cut.TOP);

    static Interval point(Object value) {
      return new Interval(Cut.below(value), Cut.above(value));
    }

    boolean isEmpty() {
      return low.compareTo(high) >= 0;
    }

    boolean isPoint() {
      return low.shared(high) > 0;
    }

    Interval intersect(Interval other) {
      return new Interval(Cut.max(low, other.low), Cut.min(high, other.high));
    }

    Interval hull(Interval other) {
      return new Interval(Cut.min(low, other.low), Cut.max(high, other.high));
    }
  }

  static KeyBox all(int size) {
    return new KeyBox(Collections.nCopies(size, Interval.ALL));
  }

  KeyBox narrowed(int column, Interval interval) {
    List<Interval> changed = new ArrayList<>(columns);
    changed.set(column, columns.get(column).intersect(interval));
    return new KeyBox(changed);
  }

  boolean isEmpty() {
    return columns.stream().anyMatch(Interval::isEmpty);
  }

  KeyBox intersect(KeyBox other) {
    return combine(other, Interval::intersect);
  }

  /** The least box that holds both. */
  KeyBox hull(KeyBox other) {
    return combine(other, Interval::hull);
  }

  /** The first column that it narrows, or the number of columns. */
  int firstNarrowed() {
    return (int) columns.stream().takeWhile(Interval.ALL::equals).count();
  }

  /** The stretch of the key order that it lies in: some fixed columns, and a range of the next. */
  Interval range() {
    List<Object> prefix = new ArrayList<>();
    Interval next = Interval.ALL;
    for (Interval column : columns) {
      if (!column.isPoint()) {
        next = column;
        break;
      }
      prefix.addAll(column.low.values());
    }
    return new Interval(next.low.within(prefix), next.high.within(prefix));
  }

  private KeyBox combine(KeyBox other, BinaryOperator<Interval> operator) {
    return new KeyBox(
        IntStream.range(0, columns.size())
            .mapToObj(i -> operator.apply(columns.get(i), other.columns.get(i)))
            .toList());
  }
}
