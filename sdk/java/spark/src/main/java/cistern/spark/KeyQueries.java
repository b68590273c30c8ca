package cistern.spark;

import cistern.Column;
import cistern.cell.Cells;
import cistern.cell.Values;
import cistern.read.Query;
import cistern.spark.KeyBox.Interval;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Covers boxes of keys with queries that share no key, since each would return its row. */
final class KeyQueries {
  private record Stretch(Interval range, KeyBox box) {}

  private KeyQueries() {}

  static List<Query> cover(List<KeyBox> boxes, List<Column> key) {
    List<Stretch> ascending =
        boxes.stream()
            .map(box -> new Stretch(box.range(), box))
            .sorted(Comparator.comparing(stretch -> stretch.range.low()))
            .toList();
    List<Stretch> apart = new ArrayList<>();
    for (Stretch next : ascending) {
      int end = apart.size() - 1;
      if (end >= 0 && next.range.low().compareTo(apart.get(end).range.high()) < 0) {
        Stretch last = apart.get(end);
        apart.set(end, new Stretch(last.range.hull(next.range), last.box.hull(next.box)));
      } else {
        apart.add(next);
      }
    }
    return apart.stream().map(stretch -> toQuery(stretch, key)).toList();
  }

  static Query cover(KeyBox box, List<Column> key) {
    return toQuery(new Stretch(box.range(), box), key);
  }

  private static Query toQuery(Stretch stretch, List<Column> key) {
    Cut low = stretch.range.low();
    Cut high = stretch.range.high();
    int fixed = low.shared(high);
    Query query = Query.prefix(values(low, 0, fixed, key));
    if (low.values().size() > fixed) {
      Object[] rest = values(low, fixed, low.values().size(), key);
      query = low.above() ? query.after(rest) : query.from(rest);
    }
    if (high.values().size() > fixed) {
      Object[] rest = values(high, fixed, high.values().size(), key);
      query = high.above() ? query.through(rest) : query.to(rest);
    }
    for (int i = fixed + 1; i < key.size(); i++) {
      Object least = bound(stretch.box.columns().get(i).low(), key.get(i));
      Object greatest = bound(stretch.box.columns().get(i).high(), key.get(i));
      if (least != null || greatest != null) {
        query = query.between(key.get(i).name(), least, greatest);
      }
    }
    return query;
  }

  private static Object[] values(Cut cut, int from, int to, List<Column> key) {
    return IntStream.range(from, to)
        .mapToObj(i -> value(cut.values().get(i), key.get(i)))
        .toArray();
  }

  private static @Nullable Object bound(Cut cut, Column column) {
    return cut.values().isEmpty() ? null : value(cut.values().get(0), column);
  }

  private static @Nullable Object value(Object stored, Column column) {
    if (stored instanceof Long integer) {
      Cells cell = new Cells(1);
      cell.setInteger(0, integer);
      return Values.get(cell, 0, column);
    }
    return stored;
  }
}
