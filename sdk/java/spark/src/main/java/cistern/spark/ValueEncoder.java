package cistern.spark;

import static cistern.internal.Errors.invalid;

import cistern.CisternException;
import cistern.Column;
import cistern.Kind;
import cistern.cell.Cells;
import cistern.cell.ItemWriter;
import cistern.internal.Domain;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Stores values of one of Spark's types in a column or field of the same or a wider type. Making
 * one refuses any other pair of types. A key keeps its order when it is widened.
 */
final class ValueEncoder {
  /** How many decimal digits hold any value of a signed integer type. */
  private static final Map<Kind, Integer> DIGITS =
      Map.of(Kind.INT8, 3, Kind.INT16, 5, Kind.INT32, 10, Kind.INT64, 19);

  private interface IntegerGetter {
    long get(SpecializedGetters from, int ordinal);
  }

  private interface Getter<T> {
    T get(SpecializedGetters from, int ordinal);
  }

  private final Column column;
  private final DataType type;
  private final String path;
  private final Names names;

  // That of the column's stored form is set, unless the type is void.
  private final @Nullable IntegerGetter integer;
  private final @Nullable Getter<byte[]> string;

  ValueEncoder(Column column, DataType type, Names names) {
    this(column, type, column.name(), names);
  }

  private ValueEncoder(Column column, DataType type, String path, Names names) {
    this.column = column;
    this.type = SparkTypes.plain(type);
    this.path = path;
    this.names = names;
    boolean hasValues = !this.type.equals(DataTypes.NullType);
    integer = hasValues && column.storedAsInteger() ? integerGetter() : null;
    string = hasValues && !column.storedAsInteger() ? stringGetter() : null;
  }

  void set(Cells cells, int position, SpecializedGetters from, int ordinal) {
    if (isNull(from, ordinal)) {
      cells.setNull(position);
    } else if (integer != null) {
      cells.setInteger(position, integer.get(from, ordinal));
    } else {
      cells.setString(position, string.get(from, ordinal));
    }
  }

  private void add(ItemWriter items, SpecializedGetters from, int ordinal) {
    if (isNull(from, ordinal)) {
      items.addNull(column);
    } else if (integer != null) {
      items.addInteger(column, integer.get(from, ordinal));
    } else {
      items.addString(column, string.get(from, ordinal));
    }
  }

  private boolean isNull(SpecializedGetters from, int ordinal) {
    boolean isNull = ordinal < 0 || from.isNullAt(ordinal);
    if (isNull && !column.nullable()) {
      throw invalid("the column \"%s\" has a null, and is a key or not nullable", path);
    }
    return isNull;
  }

  private IntegerGetter integerGetter() {
    return switch (column.kind()) {
      case BOOL -> ifSameType((from, i) -> from.getBoolean(i) ? 1 : 0);
      case DATE -> ifSameType(SpecializedGetters::getInt);
      case TIMESTAMP, TIMESTAMP_NTZ -> ifSameType(SpecializedGetters::getLong);
      case UINT64 -> unsigned();
      case FLOAT32 -> float32();
      case FLOAT64 -> float64();
      case DECIMAL -> narrowDecimal();
      default -> signed(column.kind());
    };
  }

  private Getter<byte[]> stringGetter() {
    if (column.kind() == Kind.STRING && type.equals(DataTypes.StringType)) {
      return (from, i) -> from.getUTF8String(i).getBytes();
    } else if (column.kind() == Kind.BINARY && type.equals(DataTypes.BinaryType)) {
      return SpecializedGetters::getBinary;
    } else if (column.kind() == Kind.DECIMAL) {
      Getter<BigInteger> unscaled = unscaled(column.precision(), column.scale());
      return (from, i) -> Domain.toWideDecimal(unscaled.get(from, i));
    } else if (column.kind() == Kind.LIST && type instanceof ArrayType array) {
      return list(array);
    } else if (column.kind() == Kind.MAP && type instanceof MapType map) {
      return map(map);
    } else if (column.kind() == Kind.STRUCT && type instanceof StructType struct) {
      return struct(struct);
    }
    throw mismatch();
  }

  private IntegerGetter ifSameType(IntegerGetter getter) {
    if (!type.equals(SparkTypes.toSpark(column))) {
      throw mismatch();
    }
    return getter;
  }

  private Kind signedKind() {
    return SparkTypes.scalarKind(type).filter(DIGITS::containsKey).orElseThrow(this::mismatch);
  }

  private IntegerGetter signed(Kind widest) {
    if (DIGITS.get(signedKind()) > DIGITS.get(widest)) {
      throw mismatch();
    }
    return switch (signedKind()) {
      case INT8 -> SpecializedGetters::getByte;
      case INT16 -> SpecializedGetters::getShort;
      case INT32 -> SpecializedGetters::getInt;
      default -> SpecializedGetters::getLong;
    };
  }

  private IntegerGetter unsigned() {
    Getter<BigInteger> whole = unscaled(SparkTypes.UINT64.precision(), 0);
    return (from, i) -> {
      BigInteger value = whole.get(from, i);
      if (value.signum() < 0 || value.bitLength() > Long.SIZE) {
        throw invalid("the column \"%s\" is uint64, and cannot hold %s", path, value);
      }
      return value.longValue() ^ Long.MIN_VALUE;
    };
  }

  private IntegerGetter float32() {
    if (type.equals(DataTypes.FloatType)) {
      return (from, i) -> Integer.toUnsignedLong(Float.floatToRawIntBits(from.getFloat(i)));
    }
    IntegerGetter whole = signed(Kind.INT16);
    return (from, i) -> Integer.toUnsignedLong(Float.floatToRawIntBits(whole.get(from, i)));
  }

  private IntegerGetter float64() {
    if (type.equals(DataTypes.DoubleType)) {
      return (from, i) -> Double.doubleToRawLongBits(from.getDouble(i));
    } else if (type.equals(DataTypes.FloatType)) {
      return (from, i) -> Double.doubleToRawLongBits(from.getFloat(i));
    }
    IntegerGetter whole = signed(Kind.INT32);
    return (from, i) -> Double.doubleToRawLongBits(whole.get(from, i));
  }

  private IntegerGetter narrowDecimal() {
    int precision = column.precision();
    int scale = column.scale();
    if (type.equals(SparkTypes.toSpark(column))) {
      return (from, i) -> from.getDecimal(i, precision, scale).toUnscaledLong();
    }
    Getter<BigInteger> unscaled = unscaled(precision, scale);
    return (from, i) -> unscaled.get(from, i).longValueExact();
  }

  private Getter<BigInteger> unscaled(int precision, int scale) {
    Getter<BigDecimal> number;
    int wholeDigits;
    if (type instanceof DecimalType decimal && decimal.scale() <= scale) {
      wholeDigits = decimal.precision() - decimal.scale();
      number =
          (from, i) -> from.getDecimal(i, decimal.precision(), decimal.scale()).toJavaBigDecimal();
    } else {
      wholeDigits = DIGITS.get(signedKind());
      IntegerGetter whole = signed(Kind.INT64);
      number = (from, i) -> BigDecimal.valueOf(whole.get(from, i));
    }
    if (wholeDigits > precision - scale) {
      throw mismatch();
    }
    return (from, i) -> number.get(from, i).setScale(scale).unscaledValue();
  }

  private Getter<byte[]> list(ArrayType array) {
    ValueEncoder element = field(0, array.elementType());
    return (from, i) -> {
      ArrayData elements = from.getArray(i);
      ItemWriter items = new ItemWriter();
      for (int e = 0; e < elements.numElements(); e++) {
        element.add(items, elements, e);
      }
      return items.toBytes();
    };
  }

  private Getter<byte[]> map(MapType map) {
    ValueEncoder key = field(0, map.keyType());
    ValueEncoder value = field(1, map.valueType());
    return (from, i) -> {
      MapData entries = from.getMap(i);
      ItemWriter items = new ItemWriter();
      for (int e = 0; e < entries.numElements(); e++) {
        key.add(items, entries.keyArray(), e);
        value.add(items, entries.valueArray(), e);
      }
      return items.toBytes();
    };
  }

  private Getter<byte[]> struct(StructType struct) {
    List<String> given = List.of(struct.fieldNames());
    List<String> wanted = column.fields().stream().map(Column::name).toList();
    for (String name : given) {
      if (names.find(name, wanted) < 0) {
        throw invalid("the table's column \"%s\" has no field \"%s\"", path, name);
      }
    }
    int[] ordinals = wanted.stream().mapToInt(name -> names.find(name, given)).toArray();
    ValueEncoder[] fields = new ValueEncoder[ordinals.length];
    for (int f = 0; f < fields.length; f++) {
      fields[f] =
          field(f, ordinals[f] < 0 ? DataTypes.NullType : struct.fields()[ordinals[f]].dataType());
    }
    int size = given.size();
    return (from, i) -> {
      InternalRow row = from.getStruct(i, size);
      ItemWriter items = new ItemWriter();
      for (int f = 0; f < fields.length; f++) {
        fields[f].add(items, row, ordinals[f]);
      }
      return items.toBytes();
    };
  }

  private ValueEncoder field(int position, DataType fieldType) {
    Column field = column.fields().get(position);
    return new ValueEncoder(field, fieldType, path + "." + field.name(), names);
  }

  private CisternException mismatch() {
    return invalid(
        "the column \"%s\" is %s in the table, which cannot hold every %s: cast it to %s",
        path, column.typeName(), type.catalogString(), SparkTypes.toSpark(column).catalogString());
  }
}
