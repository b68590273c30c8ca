package cistern;

import static cistern.internal.Errors.invalid;

import cistern.internal.Limits;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * A table's columns and key.
 *
 * @param columns in the order that users see; those of the key are made not nullable
 * @param key the names of the columns that identify a row, in the order that rows are sorted by
 * @param partitionKey how many leading columns of the key choose a row's partition
 */
public record Schema(List<Column> columns, List<String> key, int partitionKey)
    implements Serializable {
  public Schema {
    if (countWithFields(columns) > Limits.COLUMNS) {
      throw invalid(
          "there are %d columns and nested fields, and the limit is %d",
          countWithFields(columns), Limits.COLUMNS);
    }
    List<String> names = columns.stream().map(Column::name).toList();
    Column.requireDistinct(names);
    Column.requireDistinct(key);
    if (key.isEmpty()) {
      throw invalid("a table needs a key");
    }
    for (String name : key) {
      if (!names.contains(name)) {
        throw invalid("the key column \"%s\" is not among the columns %s", name, names);
      }
      Column column = columns.get(names.indexOf(name));
      if (!column.kind().mayBeKey()) {
        throw invalid(
            "the key column \"%s\" is %s, and a key must be a bool, integer, date, timestamp,"
                + " string or binary",
            name, column.typeName());
      }
    }
    if (partitionKey < 1 || partitionKey > key.size()) {
      throw invalid("a key of %d columns has no partition key of %d", key.size(), partitionKey);
    }
    Set<String> inKey = Set.copyOf(key);
    columns = columns.stream().map(c -> inKey.contains(c.name()) ? c.notNull() : c).toList();
    key = List.copyOf(key);
  }

  /** The column with exactly this name. */
  public Optional<Column> column(String name) {
    return columns.stream().filter(column -> column.name().equals(name)).findFirst();
  }

  /** The key's columns, in the key's order. */
  public List<Column> keyColumns() {
    return key.stream().map(name -> column(name).orElseThrow()).toList();
  }

  private static int countWithFields(List<Column> columns) {
    return columns.stream().mapToInt(column -> 1 + countWithFields(column.fields())).sum();
  }
}
