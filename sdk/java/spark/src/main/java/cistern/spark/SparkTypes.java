package cistern.spark;

import static cistern.internal.Errors.invalid;

import cistern.Column;
import cistern.Kind;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.CharType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;
import org.apache.spark.sql.types.VarcharType;

/** Converts between Spark's types and the format's. */
final class SparkTypes {
  static final DecimalType UINT64 = DataTypes.createDecimalType(20, 0);

  /** In a field's metadata: its decimal(20,0), or those in its arrays and maps, are uint64. */
  private static final String UNSIGNED = "cistern.uint64";

  private static final String DECLARED_TEXT_TYPE = "__CHAR_VARCHAR_TYPE_STRING";
  private static final Pattern BYTEWISE_TEXT =
      Pattern.compile("(?i)(string|varchar\\(\\d+\\))( collate UTF8_BINARY)?");
  private static final Map<Kind, DataType> SCALARS =
      Map.ofEntries(
          Map.entry(Kind.BOOL, DataTypes.BooleanType),
          Map.entry(Kind.INT8, DataTypes.ByteType),
          Map.entry(Kind.INT16, DataTypes.ShortType),
          Map.entry(Kind.INT32, DataTypes.IntegerType),
          Map.entry(Kind.INT64, DataTypes.LongType),
          Map.entry(Kind.DATE, DataTypes.DateType),
          Map.entry(Kind.TIMESTAMP, DataTypes.TimestampType),
          Map.entry(Kind.TIMESTAMP_NTZ, DataTypes.TimestampNTZType),
          Map.entry(Kind.STRING, DataTypes.StringType),
          Map.entry(Kind.BINARY, DataTypes.BinaryType),
          Map.entry(Kind.FLOAT32, DataTypes.FloatType),
          Map.entry(Kind.FLOAT64, DataTypes.DoubleType));

  private SparkTypes() {}

  static StructType toSpark(List<Column> columns) {
    return new StructType(columns.stream().map(SparkTypes::toField).toArray(StructField[]::new));
  }

  static DataType toSpark(Column column) {
    List<Column> fields = column.fields();
    return switch (column.kind()) {
      case UINT64 -> UINT64;
      case DECIMAL -> DataTypes.createDecimalType(column.precision(), column.scale());
      case STRUCT -> toSpark(fields);
      case LIST -> new ArrayType(toSpark(fields.get(0)), fields.get(0).nullable());
      case MAP ->
          new MapType(toSpark(fields.get(0)), toSpark(fields.get(1)), fields.get(1).nullable());
      default -> SCALARS.get(column.kind());
    };
  }

  private static StructField toField(Column column) {
    List<Kind> twentyDigits =
        leaves(column).filter(leaf -> toSpark(leaf).equals(UINT64)).map(Column::kind).toList();
    Metadata metadata =
        twentyDigits.isEmpty() || twentyDigits.contains(Kind.DECIMAL)
            ? Metadata.empty()
            : new MetadataBuilder().putBoolean(UNSIGNED, true).build();
    return new StructField(column.name(), toSpark(column), column.nullable(), metadata);
  }

  private static Stream<Column> leaves(Column column) {
    return column.kind() == Kind.LIST || column.kind() == Kind.MAP
        ? column.fields().stream().flatMap(SparkTypes::leaves)
        : Stream.of(column);
  }

  /** The column that holds exactly a field's values. It refuses a type that the format lacks. */
  static Column toColumn(StructField field) {
    return toColumn(field, field.name());
  }

  private static Column toColumn(StructField field, String path) {
    boolean unsigned = field.metadata().contains(UNSIGNED) && field.metadata().getBoolean(UNSIGNED);
    return toColumn(field.name(), field.dataType(), field.nullable(), unsigned, path);
  }

  private static Column toColumn(
      String name, DataType declared, boolean nullable, boolean unsigned, String path) {
    DataType type = plain(declared);
    Column column;
    if (type instanceof DecimalType decimal) {
      column =
          unsigned && decimal.equals(UINT64)
              ? Column.of(name, Kind.UINT64)
              : Column.decimal(name, decimal.precision(), decimal.scale());
    } else if (type instanceof ArrayType array) {
      column =
          Column.list(
              name, toColumn(name, array.elementType(), array.containsNull(), unsigned, path));
    } else if (type instanceof MapType map) {
      column =
          Column.map(
              name,
              toColumn(name, map.keyType(), false, unsigned, path),
              toColumn(name, map.valueType(), map.valueContainsNull(), unsigned, path));
    } else if (type instanceof StructType struct) {
      column =
          Column.struct(
              name,
              Arrays.stream(struct.fields()).map(f -> toColumn(f, path + "." + f.name())).toList());
    } else {
      Optional<Kind> kind = scalarKind(type);
      if (kind.isEmpty()) {
        throw invalid(
            "the column \"%s\" has the type %s, which a table cannot hold: cast it or drop it",
            path, type.catalogString());
      }
      column = Column.of(name, kind.get());
    }
    return nullable ? column : column.notNull();
  }

  /** The types of the fields that a column of this type has. */
  static List<DataType> fieldTypes(DataType declared) {
    DataType type = plain(declared);
    if (type instanceof ArrayType array) {
      return List.of(array.elementType());
    } else if (type instanceof MapType map) {
      return List.of(map.keyType(), map.valueType());
    } else if (type instanceof StructType struct) {
      return Arrays.stream(struct.fields()).map(StructField::dataType).toList();
    }
    return List.of();
  }

  /** The kind of a type that is neither a decimal nor nested. */
  static Optional<Kind> scalarKind(DataType type) {
    return SCALARS.keySet().stream().filter(kind -> SCALARS.get(kind).equals(type)).findFirst();
  }

  /** The type that says how values lie in Spark's rows: no user's class, length or collation. */
  static DataType plain(DataType type) {
    if (type instanceof UserDefinedType<?> userDefined) {
      return plain(userDefined.sqlType());
    }
    boolean text =
        type instanceof StringType || type instanceof CharType || type instanceof VarcharType;
    return text ? DataTypes.StringType : type;
  }

  /** Refuses, as a key, text that Spark compares otherwise than by the bytes that were given. */
  static void requireBytewise(StructField key) {
    if (!plain(key.dataType()).equals(DataTypes.StringType)
        || key.dataType() instanceof UserDefinedType) {
      return;
    }
    Metadata metadata = key.metadata();
    for (String type :
        List.of(
            key.dataType().catalogString(),
            metadata.contains(DECLARED_TEXT_TYPE)
                ? metadata.getString(DECLARED_TEXT_TYPE)
                : "string")) {
      if (!BYTEWISE_TEXT.matcher(type).matches()) {
        throw invalid(
            "the key column \"%s\" is %s, and a key is compared by its bytes, with no collation or"
                + " padding: make it a plain string",
            key.name(), type);
      }
    }
  }
}
