package cistern;

import static org.assertj.core.api.Assertions.assertThat;

import cistern.read.ItemVectors;
import cistern.read.RowBatch;
import cistern.read.Scan;
import cistern.read.Vector;
import java.util.AbstractMap.SimpleImmutableEntry;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads a scan in batches, and makes of them the values that rows would have. */
final class Batches {
  private Batches() {}

  static List<List<@Nullable Object>> rows(Scan scan) {
    List<Column> columns = scan.columns();
    List<List<@Nullable Object>> rows = new ArrayList<>();
    RowBatch batch = new RowBatch(columns);
    try (scan) {
      while (scan.next(batch)) {
        List<List<@Nullable Object>> byColumn =
            IntStream.range(0, columns.size()).mapToObj(i -> values(batch.vector(i))).toList();
        IntStream.range(0, batch.rows())
            .forEach(row -> rows.add(byColumn.stream().map(values -> values.get(row)).toList()));
      }
    }
    return rows;
  }

  static List<@Nullable Object> values(Vector vector) {
    assertThat(IntStream.range(0, vector.size()).filter(vector::isNull).count())
        .isEqualTo(vector.nullCount());
    Column column = vector.column();
    if (!column.kind().isNested()) {
      return IntStream.range(0, vector.size()).mapToObj(vector::get).toList();
    }
    ItemVectors items = new ItemVectors(vector);
    items.unpack();
    List<List<@Nullable Object>> fields =
        IntStream.range(0, column.fields().size()).mapToObj(i -> values(items.field(i))).toList();
    return IntStream.range(0, vector.size())
        .mapToObj(
            i -> vector.isNull(i) ? null : nested(column, fields, items.start(i), items.count(i)))
        .toList();
  }

  private static Object nested(
      Column column, List<List<@Nullable Object>> fields, int start, int count) {
    if (column.kind() == Kind.LIST) {
      return fields.get(0).subList(start, start + count);
    } else if (column.kind() == Kind.MAP) {
      return IntStream.range(start, start + count)
          .mapToObj(i -> new SimpleImmutableEntry<>(fields.get(0).get(i), fields.get(1).get(i)))
          .toList();
    }
    Map<String, @Nullable Object> byName = new LinkedHashMap<>();
    for (int i = 0; i < fields.size(); i++) {
      byName.put(column.fields().get(i).name(), fields.get(i).get(start));
    }
    return byName;
  }
}
