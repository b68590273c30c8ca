package cistern.spark;

import static cistern.internal.Errors.invalid;

import cistern.Column;
import cistern.Schema;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Matches a table's columns to those that Spark expects: from its catalog, from {@code schema(...)}
 * or from an earlier version of the table.
 */
record DeclaredSchema(Schema table, Names names) {
  /** The declared fields, made nullable where the table's columns are. */
  StructType fit(StructType declared) {
    StructField[] fields =
        Arrays.stream(declared.fields())
            .map(field -> holds(SparkTypes.toColumn(field), named(field)) ? field : relaxed(field))
            .toArray(StructField[]::new);
    StructType fitted = new StructType(fields);
    require(fitted);
    return fitted;
  }

  /** Refuses fields that cannot hold all of their columns' values. */
  void require(StructType expected) {
    Arrays.stream(expected.fields()).forEach(this::column);
  }

  /** The table's column for a field, which must be able to hold all of its values. */
  Column column(StructField field) {
    Column column = named(field);
    Column declared = SparkTypes.toColumn(field);
    if (!holds(declared, column)) {
      throw invalid(
          "Spark expects the column (%s), but the table has (%s): declare or load it again",
          declared, column);
    }
    if (table.key().contains(column.name())) {
      SparkTypes.requireBytewise(field);
    }
    return column;
  }

  private Column named(StructField field) {
    List<String> known = table.columns().stream().map(Column::name).toList();
    int position = names.find(field.name(), known);
    if (position < 0) {
      throw invalid(
          "Spark expects the column \"%s\", but the table has only %s: declare or load it again",
          field.name(), known);
    }
    return table.columns().get(position);
  }

  private boolean holds(Column declared, Column stored) {
    if (!names.same(declared.name(), stored.name()) || stored.nullable() && !declared.nullable()) {
      return false;
    } else if (!stored.kind().isNested()) {
      return SparkTypes.toSpark(declared).equals(SparkTypes.toSpark(stored));
    }
    List<Column> fields = declared.fields();
    return declared.kind() == stored.kind()
        && fields.size() == stored.fields().size()
        && IntStream.range(0, fields.size())
            .allMatch(i -> holds(fields.get(i), stored.fields().get(i)));
  }

  private static StructField relaxed(StructField field) {
    return new StructField(field.name(), field.dataType().asNullable(), true, field.metadata());
  }
}
