package cistern.read;

import static cistern.internal.Errors.invalid;

import cistern.cell.Cells;
import cistern.cell.Values;
import cistern.internal.format.DataFile;
import cistern.internal.key.Keys;
import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A {@link Query} in stored form. */
record KeyRange(Bound start, Bound end, List<Between> betweens, boolean reverse, long mostRows)
    implements Serializable {
  static final KeyRange EVERYTHING =
      new KeyRange(Bound.FIRST, Bound.LAST, List.of(), false, Query.NO_LIMIT);

  /** A key column's bounds, which are at its own position in the cells, and null if open. */
  record Between(int column, Cells least, Cells greatest) implements Serializable {
    boolean overlaps(Keys keys, Cells low, Cells high) {
      return (least.isNull(column) || keys.compareColumn(least, high, column) <= 0)
          && (greatest.isNull(column) || keys.compareColumn(low, greatest, column) <= 0);
    }
  }

  static KeyRange of(Query query, Keys keys) {
    return new KeyRange(
        new Bound(keys.parse(query.start.values()), query.start.after()),
        new Bound(keys.parse(query.end.values()), query.end.after()),
        query.betweens.stream().map(between -> stored(between, keys)).toList(),
        query.reverse,
        query.limit);
  }

  private static Between stored(Query.Between between, Keys keys) {
    int column =
        IntStream.range(0, keys.size())
            .filter(i -> keys.column(i).name().equals(between.column()))
            .findFirst()
            .orElseThrow(() -> invalid("\"%s\" is not a column of the key", between.column()));
    Between stored = new Between(column, new Cells(column + 1), new Cells(column + 1));
    Values.set(stored.least, column, keys.column(column), between.least());
    Values.set(stored.greatest, column, keys.column(column), between.greatest());
    return stored;
  }

  boolean isEmpty(Keys keys) {
    return !start.precedes(keys, end);
  }

  boolean isOneKey(Keys keys) {
    return fixedColumns(keys) == keys.size()
        && !isEmpty(keys)
        && betweens.isEmpty()
        && !isLimited();
  }

  boolean isLimited() {
    return mostRows != Query.NO_LIMIT;
  }

  /** Refuses a range whose rows depend on its being read whole, by one scan. */
  void requireDivisible() {
    if (reverse || isLimited()) {
      throw invalid("a query with a limit, or in reverse, cannot be divided: scan it instead");
    }
  }

  KeyRange within(Keys keys, Bound from, Bound to) {
    return new KeyRange(
        start.precedes(keys, from) ? from : start,
        to.precedes(keys, end) ? to : end,
        betweens,
        reverse,
        mostRows);
  }

  /** The one partition key that all its keys have, if there is one. */
  @Nullable Cells partitionKey(Keys keys) {
    return fixedColumns(keys) >= keys.partitionKey() ? start.prefix() : null;
  }

  boolean betweensAllow(Keys keys, Cells key) {
    for (Between between : betweens) {
      if (!between.overlaps(keys, key, key)) {
        return false;
      }
    }
    return true;
  }

  /** False if the file's entry shows that it has no key in the range. */
  boolean touches(Keys keys, DataFile file) {
    if (!spans(keys, file.first(), file.last())) {
      return false;
    }
    // Among the keys with the range's own prefix, the file can have only those from low to high.
    Cells low = keys.prefix(file.least(), keys.size());
    Cells high = keys.prefix(file.greatest(), keys.size());
    for (int i = fixedColumns(keys) - 1; i >= 0; i--) {
      if (keys.compareColumn(start.prefix(), low, i) < 0
          || keys.compareColumn(start.prefix(), high, i) > 0) {
        return false;
      }
      keys.copyColumn(start.prefix(), low, i);
      keys.copyColumn(start.prefix(), high, i);
    }
    return spans(keys, low, high)
        && betweens.stream().allMatch(between -> between.overlaps(keys, low, high));
  }

  /** A key that none of the range's comes before, in its order, from a file that it touches on. */
  Cells floor(Keys keys, DataFile file) {
    Cells edge = reverse ? file.last() : file.first();
    Cells corner = keys.prefix(reverse ? file.greatest() : file.least(), keys.size());
    for (int i = fixedColumns(keys) - 1; i >= 0; i--) {
      keys.copyColumn(start.prefix(), corner, i);
    }
    int order = keys.compare(corner, edge);
    return (reverse ? order < 0 : order > 0) ? corner : edge;
  }

  private boolean spans(Keys keys, Cells first, Cells last) {
    return start.precedes(keys, last) && !end.precedes(keys, first);
  }

  private int fixedColumns(Keys keys) {
    int shared = Math.min(start.prefix().size(), end.prefix().size());
    int fixed = 0;
    while (fixed < shared && keys.compareColumn(start.prefix(), end.prefix(), fixed) == 0) {
      fixed++;
    }
    return fixed;
  }
}
