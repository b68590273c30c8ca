package cistern.read;

import static cistern.internal.Errors.invalid;

import cistern.Column;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The columns that rows are read with. */
final class Projection {
  final List<Column> columns;
  private final Map<String, Integer> positions = new HashMap<>();

  Projection(List<Column> columns) {
    this.columns = columns;
    for (int i = 0; i < columns.size(); i++) {
      positions.putIfAbsent(columns.get(i).name(), i);
    }
  }

  /** The column's position, or -1. */
  int find(String name) {
    return positions.getOrDefault(name, -1);
  }

  int position(String name) {
    int position = find(name);
    if (position < 0) {
      throw invalid(
          "there is no column \"%s\" among %s", name, columns.stream().map(Column::name).toList());
    }
    return position;
  }
}
