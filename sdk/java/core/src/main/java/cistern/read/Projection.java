package cistern.read;

import static cistern.internal.Errors.invalid;

import cistern.Column;
import cistern.Kind;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The columns that rows are read with. */
final class Projection {
  final List<Column> columns;
  final Kind[] kinds;

  // A table with open addressing. A wide row's getters spend most of their time in a HashMap.
  private final @Nullable String[] names;
  private final int[] positions;

  Projection(List<Column> columns) {
    this.columns = columns;
    kinds = columns.stream().map(Column::kind).toArray(Kind[]::new);
    names = new String[8 * Integer.highestOneBit(columns.size() + 1)];
    positions = new int[names.length];
    Arrays.fill(positions, -1);
    // Backwards, so that a name which is there twice has its first position.
    for (int i = columns.size() - 1; i >= 0; i--) {
      int slot = slotOf(columns.get(i).name());
      names[slot] = columns.get(i).name();
      positions[slot] = i;
    }
  }

  /** The column's position, or -1. */
  int find(String name) {
    return positions[slotOf(name)];
  }

  /** The slot that has the name, or the empty one where it would be. */
  private int slotOf(String name) {
    int mask = names.length - 1;
    int slot = name.hashCode() & mask;
    while (names[slot] != null && !name.equals(names[slot])) {
      slot = (slot + 1) & mask;
    }
    return slot;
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
