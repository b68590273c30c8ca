package cistern.read;

import static cistern.internal.Errors.invalid;

import cistern.Column;
import cistern.Kind;
import cistern.cell.Cells;
import cistern.cell.Values;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A row, which belongs to its caller for ever. Numbers only widen: a getter refuses a column whose
 * every value it could not return exactly. One that returns a primitive also refuses a null, and
 * one that returns an array of them refuses a null element.
 */
public final class Row {
  private static final Set<Kind> INTS = EnumSet.range(Kind.INT8, Kind.INT32);
  private static final Set<Kind> LONGS = EnumSet.range(Kind.INT8, Kind.INT64);
  private static final Set<Kind> FLOATS = EnumSet.of(Kind.FLOAT32);
  private static final Set<Kind> DOUBLES = EnumSet.of(Kind.FLOAT32, Kind.FLOAT64);

  private final Projection projection;
  private final Cells cells;
  private final boolean dead;

  Row(Projection projection, Cells cells, boolean dead) {
    this.projection = projection;
    this.cells = cells;
    this.dead = dead;
  }

  public List<Column> columns() {
    return projection.columns;
  }

  /** The values as they are stored, in the order of {@link #columns}. */
  public Cells cells() {
    return cells;
  }

  /** Whether it is a deleted key, null outside the key. Only {@link Snapshot#records} has those. */
  public boolean isDead() {
    return dead;
  }

  public boolean isNull(String column) {
    return cells.isNull(projection.position(column));
  }

  /** The value of a column of any type, as {@link Values} lists them. */
  public @Nullable Object get(String column) {
    int position = projection.position(column);
    return Values.get(cells, position, columns().get(position));
  }

  public boolean getBoolean(String column) {
    return present(column, get(column, Kind.BOOL, Boolean.class));
  }

  public int getInt(String column) {
    int position = projection.position(column);
    return switch (projection.kinds[position]) {
      case INT8, INT16, INT32 -> (int) integer(position);
      default -> throw notA("int", position);
    };
  }

  public long getLong(String column) {
    int position = projection.position(column);
    return switch (projection.kinds[position]) {
      case INT8, INT16, INT32, INT64 -> integer(position);
      default -> throw notA("long", position);
    };
  }

  public float getFloat(String column) {
    int position = projection.position(column);
    if (projection.kinds[position] != Kind.FLOAT32) {
      throw notA("float", position);
    }
    return Float.intBitsToFloat((int) integer(position));
  }

  public double getDouble(String column) {
    int position = projection.position(column);
    return switch (projection.kinds[position]) {
      case FLOAT32 -> Float.intBitsToFloat((int) integer(position));
      case FLOAT64 -> Double.longBitsToDouble(integer(position));
      default -> throw notA("double", position);
    };
  }

  /** A new array with a list of int8, int16 or int32. */
  public int @Nullable [] getInts(String column) {
    return numbers(column, "int[]", INTS, NumberList::ints);
  }

  /** A new array with a list of any signed integers. */
  public long @Nullable [] getLongs(String column) {
    return numbers(column, "long[]", LONGS, NumberList::longs);
  }

  /** A new array with a list of float32. */
  public float @Nullable [] getFloats(String column) {
    return numbers(column, "float[]", FLOATS, NumberList::floats);
  }

  /** A new array with a list of float32 or float64. */
  public double @Nullable [] getDoubles(String column) {
    return numbers(column, "double[]", DOUBLES, NumberList::doubles);
  }

  public @Nullable String getString(String column) {
    return get(column, Kind.STRING, String.class);
  }

  /** The row's own array, for a binary column or, exactly as it is stored, for a string. */
  public byte @Nullable [] getBytes(String column) {
    int position = projection.position(column);
    return switch (projection.kinds[position]) {
      case STRING, BINARY -> cells.isNull(position) ? null : cells.string(position);
      default -> throw notA("byte[]", position);
    };
  }

  public @Nullable BigDecimal getDecimal(String column) {
    return get(column, Kind.DECIMAL, BigDecimal.class);
  }

  public @Nullable LocalDate getDate(String column) {
    return get(column, Kind.DATE, LocalDate.class);
  }

  public @Nullable Instant getInstant(String column) {
    return get(column, Kind.TIMESTAMP, Instant.class);
  }

  public @Nullable LocalDateTime getLocalDateTime(String column) {
    return get(column, Kind.TIMESTAMP_NTZ, LocalDateTime.class);
  }

  @Override
  public String toString() {
    StringJoiner text = new StringJoiner(", ", "{", "}");
    for (Column column : columns()) {
      Object value = get(column.name());
      text.add(
          column.name() + "=" + (value instanceof byte[] bytes ? Arrays.toString(bytes) : value));
    }
    return text.toString();
  }

  private <T> @Nullable T get(String column, Kind kind, Class<T> type) {
    int position = projection.position(column);
    if (projection.kinds[position] != kind) {
      throw notA(type.getSimpleName(), position);
    }
    return type.cast(Values.get(cells, position, columns().get(position)));
  }

  private <T> @Nullable T numbers(
      String column, String type, Set<Kind> elements, Function<NumberList, T> copy) {
    int position = projection.position(column);
    Column list = columns().get(position);
    if (list.kind() != Kind.LIST || !elements.contains(list.fields().get(0).kind())) {
      throw notA(type, position);
    }
    return cells.isNull(position) ? null : copy.apply(new NumberList(list, cells.string(position)));
  }

  private long integer(int position) {
    if (cells.isNull(position)) {
      throw isNullError(columns().get(position).name());
    }
    return cells.integer(position);
  }

  private static <T> T present(String column, @Nullable T value) {
    if (value == null) {
      throw isNullError(column);
    }
    return value;
  }

  private static RuntimeException isNullError(String column) {
    return invalid("the column \"%s\" is null in this row: ask isNull first", column);
  }

  private RuntimeException notA(String type, int position) {
    return invalid("the column \"%s\" cannot be read as %s", columns().get(position), type);
  }
}
