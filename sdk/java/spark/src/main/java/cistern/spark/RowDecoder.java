package cistern.spark;

import static cistern.internal.Errors.corrupt;
import static cistern.internal.Errors.invalid;

import cistern.Column;
import cistern.cell.Cells;
import cistern.cell.ItemReader;
import cistern.internal.Domain;
import java.io.Serializable;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecificInternalRow;
import org.apache.spark.sql.catalyst.util.ArrayBasedMapData;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * Turns cells into Spark's rows.
 *
 * @param lastMapKeyWins whether a map may repeat a key, which Spark's maps cannot
 */
record RowDecoder(List<Column> columns, boolean lastMapKeyWins) implements Serializable {
  private static final BigDecimal TWO_TO_63 = BigDecimal.valueOf(Long.MIN_VALUE).negate();

  /** Each row is lent until the next is taken. */
  <T> Iterator<InternalRow> decode(Iterator<T> records, Function<T, Cells> cellsOf) {
    InternalRow row = new SpecificInternalRow(SparkTypes.toSpark(columns));
    Column[] each = columns.toArray(Column[]::new);
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return records.hasNext();
      }

      @Override
      public InternalRow next() {
        Cells cells = cellsOf.apply(records.next());
        for (int i = 0; i < each.length; i++) {
          if (cells.isNull(i)) {
            row.setNullAt(i);
          } else if (each[i].storedAsInteger()) {
            setInteger(row, i, each[i], cells.integer(i));
          } else {
            row.update(i, fromString(each[i], cells.string(i), each[i].name()));
          }
        }
        return row;
      }
    };
  }

  private static void setInteger(InternalRow row, int i, Column column, long stored) {
    switch (column.kind()) {
      case BOOL -> row.setBoolean(i, stored != 0);
      case INT8 -> row.setByte(i, (byte) stored);
      case INT16 -> row.setShort(i, (short) stored);
      case INT32, DATE -> row.setInt(i, (int) stored);
      case FLOAT32 -> row.setFloat(i, Float.intBitsToFloat((int) stored));
      case FLOAT64 -> row.setDouble(i, Double.longBitsToDouble(stored));
      case DECIMAL -> row.update(i, Decimal.apply(stored, column.precision(), column.scale()));
      case UINT64 -> {
        BigDecimal value = BigDecimal.valueOf(stored).add(TWO_TO_63);
        row.update(i, Decimal.apply(value, SparkTypes.UINT64.precision(), 0));
      }
      default -> row.setLong(i, stored);
    }
  }

  private Object fromString(Column column, byte[] stored, String top) {
    return switch (column.kind()) {
      case STRING -> UTF8String.fromBytes(stored);
      case BINARY -> stored;
      case DECIMAL ->
          Decimal.apply(
              new BigDecimal(Domain.fromWideDecimal(stored), column.scale()),
              column.precision(),
              column.scale());
      case LIST -> list(column.fields().get(0), new ItemReader(stored), top);
      case MAP -> map(column.fields().get(0), column.fields().get(1), new ItemReader(stored), top);
      default -> struct(column.fields(), new ItemReader(stored), top);
    };
  }

  private GenericArrayData list(Column element, ItemReader items, String top) {
    List<@Nullable Object> elements = new ArrayList<>();
    while (items.hasNext()) {
      elements.add(fromItem(element, nextItem(element, items), top));
    }
    return new GenericArrayData(elements.toArray());
  }

  private InternalRow struct(List<Column> fields, ItemReader items, String top) {
    @Nullable Object[] values = new Object[fields.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = fromItem(fields.get(i), nextItem(fields.get(i), items), top);
    }
    if (items.hasNext()) {
      throw corrupt("a struct in the column \"%s\" goes on after its last field", top);
    }
    return new GenericInternalRow(values);
  }

  private ArrayBasedMapData map(Column keyField, Column valueField, ItemReader items, String top) {
    Map<@Nullable Object, @Nullable Object> stored = new LinkedHashMap<>();
    while (items.hasNext()) {
      Object key = nextItem(keyField, items);
      if (stored.containsKey(key) && !lastMapKeyWins) {
        throw invalid(
            "a map in the column \"%s\" repeats the key %s, which Spark's maps cannot: leave the"
                + " column out, or set spark.sql.mapKeyDedupPolicy to LAST_WIN",
            top, fromItem(keyField, key, top));
      }
      stored.put(key, nextItem(valueField, items));
    }
    return new ArrayBasedMapData(
        new GenericArrayData(
            stored.keySet().stream().map(k -> fromItem(keyField, k, top)).toArray()),
        new GenericArrayData(
            stored.values().stream().map(v -> fromItem(valueField, v, top)).toArray()));
  }

  /** An item as it is stored, in a form that is compared by value: a Long or a ByteBuffer. */
  private static @Nullable Object nextItem(Column field, ItemReader items) {
    if (items.nextIsNull(field)) {
      return null;
    }
    return field.storedAsInteger()
        ? Long.valueOf(items.integer(field))
        : ByteBuffer.wrap(items.string(field));
  }

  private @Nullable Object fromItem(Column field, @Nullable Object item, String top) {
    if (item instanceof Long stored) {
      @Nullable Object[] boxed = new Object[1];
      setInteger(new GenericInternalRow(boxed), 0, field, stored);
      return boxed[0];
    }
    return item instanceof ByteBuffer stored ? fromString(field, stored.array(), top) : null;
  }
}
