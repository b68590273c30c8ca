package cistern.internal.catalog;

import static java.util.stream.Collectors.toMap;

import cistern.Column;
import cistern.Schema;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** How a layer's schema relates to its table's: SPEC.md, section 2. */
public final class Schemas {
  private Schemas() {}

  /** The table's columns, and then those of the layer that it lacks, which must be nullable. */
  public static Schema extended(Schema table, Schema layer) {
    Map<String, Column> known = byName(table);
    List<Column> columns = new ArrayList<>(table.columns());
    layer.columns().stream()
        .filter(column -> column.nullable() && !known.containsKey(column.name()))
        .forEach(columns::add);
    return new Schema(columns, table.key(), table.partitionKey());
  }

  /** Why the layer does not suit the table, if it does not. */
  public static Optional<String> misfit(Schema layer, Schema table, boolean hasRows) {
    if (!layer.key().equals(table.key()) || layer.partitionKey() != table.partitionKey()) {
      return Optional.of("its key is " + key(layer) + ", and the table's is " + key(table));
    }
    Map<String, Column> unmatched = byName(table);
    for (Column column : layer.columns()) {
      Column own = unmatched.remove(column.name());
      if (own == null) {
        return Optional.of("it has the column \"" + column + "\", which the table lacks");
      }
      if (!column.hasTypeOf(own) || column.nullable() && !own.nullable()) {
        return Optional.of("it has the column \"" + column + "\", and the table \"" + own + "\"");
      }
    }
    return unmatched.values().stream()
        .filter(column -> hasRows && !column.nullable())
        .findFirst()
        .map(column -> "it lacks the table's column \"" + column + "\"");
  }

  private static String key(Schema schema) {
    return schema.key() + " partitioned by " + schema.key().subList(0, schema.partitionKey());
  }

  private static Map<String, Column> byName(Schema schema) {
    return schema.columns().stream().collect(toMap(Column::name, column -> column));
  }
}
