package cistern.write;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import cistern.Column;
import cistern.Schema;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** What a rebuild's schema takes away from its table's, in the words of a refusal. */
final class SchemaChanges {
  private SchemaChanges() {}

  static List<String> between(Schema table, Schema rebuild) {
    List<String> changes = new ArrayList<>();
    if (!table.keyColumns().equals(rebuild.keyColumns())) {
      changes.add("it changes the key from %s to %s".formatted(key(table), key(rebuild)));
    }
    Map<String, Column> kept = rebuild.columns().stream().collect(toMap(Column::name, c -> c));
    for (Column old : table.columns()) {
      Column now = kept.get(old.name());
      // The line about the key has both types of such a column.
      boolean staysInKey = table.key().contains(old.name()) && rebuild.key().contains(old.name());
      if (now == null) {
        changes.add("it drops column \"%s\"%s".formatted(old.name(), nearMiss(old, rebuild)));
      } else if (!staysInKey && !sameType(old, now)) {
        changes.add(
            "it changes column \"%s\" from %s to %s"
                .formatted(old.name(), old.typeName(), now.typeName()));
      }
    }
    return changes;
  }

  private static String key(Schema schema) {
    return schema.keyColumns().stream()
        .map(column -> column.name() + " " + column.typeName())
        .collect(joining(", ", "(", ")"));
  }

  private static String nearMiss(Column dropped, Schema rebuild) {
    return rebuild.columns().stream()
        .map(Column::name)
        .filter(dropped.name()::equalsIgnoreCase)
        .findFirst()
        .map(name -> " (it has \"" + name + "\")")
        .orElse("");
  }

  /** Unlike {@link Column#hasTypeOf}, it leaves out what is nullable. */
  private static boolean sameType(Column a, Column b) {
    return a.kind() == b.kind()
        && a.precision() == b.precision()
        && a.scale() == b.scale()
        && a.fields().size() == b.fields().size()
        && IntStream.range(0, a.fields().size())
            .allMatch(i -> sameField(a.fields().get(i), b.fields().get(i)));
  }

  private static boolean sameField(Column a, Column b) {
    return a.name().equals(b.name()) && sameType(a, b);
  }
}
