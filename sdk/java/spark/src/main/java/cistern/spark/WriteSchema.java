package cistern.spark;

import static cistern.internal.Errors.invalid;

import cistern.Column;
import cistern.Kind;
import cistern.Schema;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;

/** Chooses the schema of a new layer, from the input's columns, the options and the table's. */
final class WriteSchema {
  private final StructType input;
  private final List<String> inputNames;
  private final Options options;
  private final Names names;

  WriteSchema(StructType input, Options options, Names names) {
    this.input = input;
    this.inputNames = List.of(input.fieldNames());
    this.options = options;
    this.names = names;
    names.requireDistinct(inputNames, "the DataFrame's columns");
  }

  /** Refuses, when a table is declared, what its first insert would. */
  static void checkDeclared(StructType declared, Options options, Names names) {
    new WriteSchema(declared, options, names).forRebuild(Optional.empty(), true);
  }

  /**
   * The schema of a write that makes a table, or replaces one. What Spark's types cannot say is
   * kept from the {@code replaced} table: which decimals are uint64, and which of the columns that
   * have no nulls are meant to have none.
   */
  Schema forRebuild(Optional<Schema> replaced, boolean keepNotNull) {
    List<String> key =
        options
            .key
            .or(() -> replaced.map(Schema::key))
            .orElseThrow(
                () -> invalid("a new table needs the option key: the columns that identify a row"))
            .stream()
            .map(name -> keyField(name).name())
            .toList();
    int partitionKey = options.key.isPresent() ? 1 : replaced.orElseThrow().partitionKey();
    if (options.partitionKey.isPresent()) {
      partitionKey = options.partitionKey.get().size();
      if (partitionKey > key.size()
          || !same(options.partitionKey.get(), key.subList(0, partitionKey))) {
        throw invalid(
            "the option partitionKey is %s, and must be the first columns of the key %s",
            options.partitionKey.get(), key);
      }
    }
    List<Column> given = List.of(input.fields()).stream().map(SparkTypes::toColumn).toList();
    List<Column> old = replaced.map(Schema::columns).orElse(List.of());
    return new Schema(inherit(given, input, old, keepNotNull), key, partitionKey);
  }

  /** The table's columns that the input has, and then the input's new ones. */
  Schema forAppend(Schema table) {
    requireKeyOf(table);
    List<Column> columns = new ArrayList<>();
    for (Column column : table.columns()) {
      if (names.find(column.name(), inputNames) >= 0) {
        columns.add(column);
      } else if (!column.nullable()) {
        throw invalid(
            "the DataFrame lacks the column \"%s\", which is not nullable", column.name());
      }
    }
    List<String> known = namesOf(table.columns());
    for (StructField field : input.fields()) {
      if (names.find(field.name(), known) < 0) {
        refuseNearMiss(field.name(), known);
        Column added =
            SparkTypes.toColumn(field.copy(field.name(), field.dataType(), true, field.metadata()));
        columns.add(inherit(added, field.dataType(), Optional.empty(), options.keepNotNull));
      }
    }
    return new Schema(columns, table.key(), table.partitionKey());
  }

  Schema forDelete(Schema table) {
    requireKeyOf(table);
    return new Schema(table.keyColumns(), table.key(), table.partitionKey());
  }

  /** An insert renames nothing, in whatever letter case the table was declared to Spark. */
  Schema spelledAs(Schema table, Schema inserted) {
    List<Column> columns = spelledAs(table.columns(), inserted.columns());
    List<String> given = namesOf(inserted.columns());
    List<String> key =
        inserted.key().stream().map(name -> columns.get(given.indexOf(name)).name()).toList();
    return new Schema(columns, key, inserted.partitionKey());
  }

  private List<Column> spelledAs(List<Column> old, List<Column> given) {
    List<String> known = namesOf(old);
    List<Column> spelled = new ArrayList<>();
    for (Column column : given) {
      int position = names.find(column.name(), known);
      Column model = position < 0 ? column : old.get(position);
      List<Column> fields =
          model.kind() == column.kind()
              ? spelledAs(model.fields(), column.fields())
              : column.fields();
      spelled.add(
          new Column(
              model.name(),
              column.kind(),
              column.nullable(),
              column.precision(),
              column.scale(),
              fields));
    }
    return spelled;
  }

  /** It would add a column for good, and leave the one that was meant null. */
  private void refuseNearMiss(String added, List<String> known) {
    for (String name : known) {
      if (letters(name).equalsIgnoreCase(letters(added)) && names.find(name, inputNames) < 0) {
        throw invalid(
            "the DataFrame has \"%s\" and lacks the table's \"%s\": rename it, or give both",
            added, name);
      }
    }
  }

  private static String letters(String name) {
    return name.replaceAll("[ _-]", "");
  }

  private void requireKeyOf(Schema table) {
    requireSame("key", options.key, table.key());
    requireSame("partitionKey", options.partitionKey, table.key().subList(0, table.partitionKey()));
    table.key().forEach(this::keyField);
  }

  private void requireSame(String option, Optional<List<String>> given, List<String> actual) {
    if (given.isPresent() && !same(given.get(), actual)) {
      throw invalid(
          "the option %s is %s, but the table's is %s, and only an overwrite can change it",
          option, given.get(), actual);
    }
  }

  private StructField keyField(String name) {
    int position = names.find(name, inputNames);
    if (position < 0) {
      throw invalid("the key column \"%s\" is not among the columns %s", name, inputNames);
    }
    SparkTypes.requireBytewise(input.fields()[position]);
    return input.fields()[position];
  }

  private boolean same(List<String> a, List<String> b) {
    return a.size() == b.size()
        && IntStream.range(0, a.size()).allMatch(i -> names.same(a.get(i), b.get(i)));
  }

  /** {@code given} are the fields of {@code parent}. */
  private List<Column> inherit(
      List<Column> given, DataType parent, List<Column> old, boolean keepNotNull) {
    List<DataType> types = SparkTypes.fieldTypes(parent);
    // A user-defined type cannot be read from fields that may have nulls where its own do not.
    boolean keep = keepNotNull || parent instanceof UserDefinedType;
    List<Column> columns = new ArrayList<>();
    for (int i = 0; i < given.size(); i++) {
      Column column = given.get(i);
      Optional<Column> same =
          old.stream().filter(o -> names.same(o.name(), column.name())).findFirst();
      columns.add(inherit(column, types.get(i), same, keep));
    }
    return columns;
  }

  // Spark infers "not null" from such accidents as a literal, so alone it is no rule for a table.
  private Column inherit(Column given, DataType type, Optional<Column> old, boolean keepNotNull) {
    boolean nullable = given.nullable() || !keepNotNull && old.map(Column::nullable).orElse(true);
    if (old.isPresent()
        && old.get().kind() == Kind.UINT64
        && SparkTypes.toSpark(given).equals(SparkTypes.UINT64)) {
      return new Column(given.name(), Kind.UINT64, nullable, 0, 0, List.of());
    }
    names.requireDistinct(namesOf(given.fields()), "the struct \"" + given.name() + "\"");
    List<Column> fields =
        inherit(given.fields(), type, old.map(Column::fields).orElse(List.of()), keepNotNull);
    if (given.kind() == Kind.MAP) {
      fields.set(0, fields.get(0).notNull());
    }
    return new Column(
        given.name(), given.kind(), nullable, given.precision(), given.scale(), fields);
  }

  private static List<String> namesOf(List<Column> columns) {
    return columns.stream().map(Column::name).toList();
  }
}
