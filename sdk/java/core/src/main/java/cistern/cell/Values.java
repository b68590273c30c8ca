package cistern.cell;

import static cistern.internal.Errors.corrupt;
import static cistern.internal.Errors.invalid;
import static java.nio.charset.StandardCharsets.UTF_8;

import cistern.CisternException;
import cistern.Column;
import cistern.Kind;
import cistern.internal.Domain;
import cistern.internal.Micros;
import cistern.internal.Utf8;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.AbstractMap.SimpleImmutableEntry;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Converts between Java objects and cells. Nothing is rounded: a value that its column cannot hold
 * exactly is {@code INVALID}.
 *
 * <table>
 * <caption>Types</caption>
 * <tr><th>Column<th>Read as<th>Also written from
 * <tr><td>bool<td>Boolean<td>
 * <tr><td>int8, int16, int32, int64, uint64<td>Byte, Short, Integer, Long, BigInteger<td>any of those
 * <tr><td>date, timestamp, timestamp_ntz<td>LocalDate, Instant, LocalDateTime<td>
 * <tr><td>string<td>String, with U+FFFD for what is not UTF-8<td>byte[]
 * <tr><td>binary<td>byte[]<td>
 * <tr><td>float32, float64, decimal<td>Float, Double, BigDecimal<td>
 * <tr><td>list<td>List<td>
 * <tr><td>struct<td>Map by field name<td>
 * <tr><td>map<td>List of Map.Entry, since keys may repeat<td>Map
 * </table>
 */
public final class Values {
  private Values() {}

  /** Stores a value. A {@code byte[]} is kept, and not copied. */
  public static void set(Cells cells, int position, Column column, @Nullable Object value) {
    if (value == null) {
      cells.setNull(position);
    } else if (column.storedAsInteger()) {
      cells.setInteger(position, toInteger(column, value));
    } else {
      cells.setString(position, toString(column, value));
    }
  }

  /** Reads a value. That of a binary column is the cell's own array. */
  public static @Nullable Object get(Cells cells, int position, Column column) {
    if (cells.isNull(position)) {
      return null;
    }
    return column.storedAsInteger()
        ? fromInteger(column, cells.integer(position))
        : fromString(column, cells.string(position));
  }

  private static long toInteger(Column column, Object value) {
    long stored;
    try {
      stored =
          switch (column.kind()) {
            case BOOL -> as(Boolean.class, column, value) ? 1 : 0;
            case UINT64 -> toUnsigned(column, value);
            case DATE -> as(LocalDate.class, column, value).toEpochDay();
            case TIMESTAMP -> Micros.exactly(as(Instant.class, column, value));
            case TIMESTAMP_NTZ ->
                Micros.exactly(as(LocalDateTime.class, column, value).toInstant(ZoneOffset.UTC));
            case FLOAT32 ->
                Integer.toUnsignedLong(Float.floatToRawIntBits(as(Float.class, column, value)));
            case FLOAT64 -> Double.doubleToRawLongBits(as(Double.class, column, value));
            case DECIMAL -> unscaled(column, value).longValue();
            default -> toLong(column, value);
          };
    } catch (ArithmeticException e) {
      throw cannotHold(column, value);
    }
    if (!Domain.of(column).has(stored)) {
      throw cannotHold(column, value);
    }
    return stored;
  }

  private static long toLong(Column column, Object value) {
    if (value instanceof Long
        || value instanceof Integer
        || value instanceof Short
        || value instanceof Byte) {
      return ((Number) value).longValue();
    }
    return as(BigInteger.class, column, value).longValueExact();
  }

  private static long toUnsigned(Column column, Object value) {
    BigInteger whole =
        value instanceof BigInteger big ? big : BigInteger.valueOf(toLong(column, value));
    if (whole.signum() < 0 || whole.bitLength() > Long.SIZE) {
      throw cannotHold(column, value);
    }
    return whole.longValue() ^ Long.MIN_VALUE;
  }

  private static BigInteger unscaled(Column column, Object value) {
    BigDecimal decimal = as(BigDecimal.class, column, value).stripTrailingZeros();
    // Before rescaling, whose cost follows the exponent.
    long wholeDigits = (long) decimal.precision() - decimal.scale();
    if (decimal.scale() > column.scale()
        || decimal.signum() != 0 && wholeDigits > column.precision() - column.scale()) {
      throw cannotHold(column, value);
    }
    return decimal.setScale(column.scale()).unscaledValue();
  }

  private static byte[] toString(Column column, Object value) {
    if (column.kind().isNested()) {
      return toItems(column, value);
    }
    if (column.kind() == Kind.DECIMAL) {
      return Domain.toWideDecimal(unscaled(column, value));
    }
    if (column.kind() == Kind.STRING && value instanceof String text) {
      return Utf8.encode(text, "a value of \"" + column.name() + "\"");
    }
    return as(byte[].class, column, value);
  }

  private static byte[] toItems(Column column, Object value) {
    ItemWriter items = new ItemWriter();
    List<Column> fields = column.fields();
    if (column.kind() == Kind.LIST) {
      List<?> elements = as(List.class, column, value);
      elements.forEach(element -> addItem(items, fields.get(0), element));
    } else if (column.kind() == Kind.STRUCT) {
      Map<?, ?> byName = as(Map.class, column, value);
      if (fields.stream().filter(field -> byName.containsKey(field.name())).count()
          < byName.size()) {
        throw cannotHold(column, "the fields " + byName.keySet());
      }
      fields.forEach(field -> addItem(items, field, byName.get(field.name())));
    } else {
      Iterable<?> entries =
          value instanceof Map<?, ?> map ? map.entrySet() : as(List.class, column, value);
      for (Object element : entries) {
        Map.Entry<?, ?> entry = as(Map.Entry.class, column, element);
        addItem(items, fields.get(0), entry.getKey());
        addItem(items, fields.get(1), entry.getValue());
      }
    }
    return items.toBytes();
  }

  private static void addItem(ItemWriter items, Column field, @Nullable Object value) {
    if (value == null) {
      items.addNull(field);
    } else if (field.storedAsInteger()) {
      items.addInteger(field, toInteger(field, value));
    } else {
      items.addString(field, toString(field, value));
    }
  }

  private static Object fromInteger(Column column, long stored) {
    return switch (column.kind()) {
      case BOOL -> stored != 0;
      case INT8 -> (byte) stored;
      case INT16 -> (short) stored;
      case INT32 -> (int) stored;
      case UINT64 -> BigInteger.valueOf(stored).subtract(BigInteger.valueOf(Long.MIN_VALUE));
      case DATE -> LocalDate.ofEpochDay(stored);
      case TIMESTAMP -> Micros.toInstant(stored);
      case TIMESTAMP_NTZ -> LocalDateTime.ofInstant(Micros.toInstant(stored), ZoneOffset.UTC);
      case FLOAT32 -> Float.intBitsToFloat((int) stored);
      case FLOAT64 -> Double.longBitsToDouble(stored);
      case DECIMAL -> BigDecimal.valueOf(stored, column.scale());
      default -> stored;
    };
  }

  private static Object fromString(Column column, byte[] stored) {
    return switch (column.kind()) {
      case STRING -> new String(stored, UTF_8);
      case BINARY -> stored;
      case DECIMAL -> new BigDecimal(Domain.fromWideDecimal(stored), column.scale());
      case STRUCT -> fromFields(column, new ItemReader(stored));
      default -> fromElements(column, new ItemReader(stored));
    };
  }

  private static Map<String, @Nullable Object> fromFields(Column struct, ItemReader items) {
    Map<String, @Nullable Object> byName = new LinkedHashMap<>();
    struct.fields().forEach(field -> byName.put(field.name(), nextItem(items, field)));
    if (items.hasNext()) {
      throw corrupt("a value of the struct \"%s\" goes on after its last field", struct.name());
    }
    return byName;
  }

  private static List<@Nullable Object> fromElements(Column listOrMap, ItemReader items) {
    List<@Nullable Object> elements = new ArrayList<>();
    while (items.hasNext()) {
      Object first = nextItem(items, listOrMap.fields().get(0));
      elements.add(
          listOrMap.kind() == Kind.LIST
              ? first
              : new SimpleImmutableEntry<>(first, nextItem(items, listOrMap.fields().get(1))));
    }
    return elements;
  }

  private static @Nullable Object nextItem(ItemReader items, Column field) {
    if (items.nextIsNull(field)) {
      return null;
    }
    return field.storedAsInteger()
        ? fromInteger(field, items.integer(field))
        : fromString(field, items.string(field));
  }

  private static <T> T as(Class<T> type, Column column, @Nullable Object value) {
    if (!type.isInstance(value)) {
      throw cannotHold(column, value == null ? "null" : "a " + value.getClass().getTypeName());
    }
    return type.cast(value);
  }

  private static CisternException cannotHold(Column column, Object value) {
    return invalid("\"%s\" is %s, and cannot hold %s", column.name(), column.typeName(), value);
  }
}
