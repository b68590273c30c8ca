package cistern.spark;

import static cistern.internal.Errors.invalid;

import cistern.Column;
import cistern.Kind;
import cistern.internal.Domain;
import cistern.read.ItemVectors;
import cistern.read.Vector;
import java.math.BigDecimal;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarArray;
import org.apache.spark.sql.vectorized.ColumnarMap;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/** Shows Spark a vector's values in place. It is the one conversion of stored values to Spark's. */
final class SparkVector extends ColumnVector {
  private static final BigDecimal TWO_TO_63 = BigDecimal.valueOf(Long.MIN_VALUE).negate();

  private static final int RECENT_TEXTS = 256;

  private final Vector values;
  private final Column column;

  /** Null unless the values are nested. */
  private final @Nullable ItemVectors items;

  private final SparkVector[] fields;

  /**
   * Texts of this batch, by their start, if it repeats them: they are costly to make in Spark 4.
   */
  private @Nullable UTF8String @Nullable [] recent;

  SparkVector(Vector values) {
    super(SparkTypes.toSpark(values.column()));
    this.values = values;
    column = values.column();
    items = column.kind().isNested() ? new ItemVectors(values) : null;
    fields = new SparkVector[column.fields().size()];
    for (int i = 0; i < fields.length; i++) {
      fields[i] = new SparkVector(items.field(i));
    }
  }

  /**
   * Makes ready, once the vector has been filled, by unpacking any nested values.
   *
   * @param top the table's column that it is, or is within
   * @param lastMapKeyWins whether a map may repeat a key, which Spark's maps cannot
   */
  void unpack(String top, boolean lastMapKeyWins) {
    if (items == null) {
      recent = values.isRepetitive() ? new UTF8String[RECENT_TEXTS] : null;
      return;
    }
    items.unpack();
    if (column.kind() == Kind.MAP) {
      items.mergeRepeatedKeys(
          entry -> {
            if (!lastMapKeyWins) {
              throw invalid(
                  "a map in the column \"%s\" repeats the key %s, which Spark's maps cannot: leave"
                      + " the column out, or set spark.sql.mapKeyDedupPolicy to LAST_WIN",
                  top, items.field(0).get(entry));
            }
          });
    }
    for (SparkVector field : fields) {
      field.unpack(top, lastMapKeyWins);
    }
  }

  /** Its memory is all on the heap. */
  @Override
  public void close() {}

  @Override
  public boolean hasNull() {
    return values.nullCount() > 0;
  }

  @Override
  public int numNulls() {
    return values.nullCount();
  }

  @Override
  public boolean isNullAt(int row) {
    return values.isNull(row);
  }

  @Override
  public boolean getBoolean(int row) {
    return values.integer(row) != 0;
  }

  @Override
  public byte getByte(int row) {
    return (byte) values.integer(row);
  }

  @Override
  public short getShort(int row) {
    return (short) values.integer(row);
  }

  @Override
  public int getInt(int row) {
    return (int) values.integer(row);
  }

  @Override
  public long getLong(int row) {
    return values.integer(row);
  }

  @Override
  public float getFloat(int row) {
    return Float.intBitsToFloat((int) values.integer(row));
  }

  @Override
  public double getDouble(int row) {
    return Double.longBitsToDouble(values.integer(row));
  }

  @Override
  public @Nullable Decimal getDecimal(int row, int precision, int scale) {
    if (isNullAt(row)) {
      return null;
    } else if (column.kind() == Kind.UINT64) {
      return Decimal.apply(
          BigDecimal.valueOf(values.integer(row)).add(TWO_TO_63), precision, scale);
    } else if (column.storedAsInteger()) {
      return Decimal.apply(values.integer(row), precision, scale);
    }
    BigDecimal wide = new BigDecimal(Domain.fromWideDecimal(values.string(row)), scale);
    return Decimal.apply(wide, precision, scale);
  }

  @Override
  public @Nullable UTF8String getUTF8String(int row) {
    if (isNullAt(row)) {
      return null;
    }
    int start = values.start(row);
    int length = values.length(row);
    if (recent == null) {
      return UTF8String.fromBytes(values.bytes(), start, length);
    }
    int slot = start & (RECENT_TEXTS - 1);
    UTF8String text = recent[slot];
    if (text == null
        || text.getBaseOffset() != Platform.BYTE_ARRAY_OFFSET + start
        || text.numBytes() != length) {
      text = UTF8String.fromBytes(values.bytes(), start, length);
      recent[slot] = text;
    }
    return text;
  }

  @Override
  public byte @Nullable [] getBinary(int row) {
    return isNullAt(row) ? null : values.string(row);
  }

  @Override
  public @Nullable ColumnarArray getArray(int row) {
    return isNullAt(row) ? null : new ColumnarArray(fields[0], items.start(row), items.count(row));
  }

  @Override
  public @Nullable ColumnarMap getMap(int row) {
    return isNullAt(row)
        ? null
        : new ColumnarMap(fields[0], fields[1], items.start(row), items.count(row));
  }

  @Override
  public ColumnVector getChild(int position) {
    return fields[position];
  }
}
