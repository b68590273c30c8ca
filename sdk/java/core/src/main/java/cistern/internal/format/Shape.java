package cistern.internal.format;

import cistern.Column;
import cistern.Schema;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A block's columns in stored order, of which the first {@code keySize} are the key. */
public record Shape(List<Column> columns, int keySize) {
  public static Shape of(Schema schema) {
    List<Column> stored = new ArrayList<>(schema.keyColumns());
    Set<String> key = new HashSet<>(schema.key());
    schema.columns().stream().filter(column -> !key.contains(column.name())).forEach(stored::add);
    return new Shape(List.copyOf(stored), key.size());
  }

  /** The shape of the block within a root or a leaf. */
  public Shape keyOnly() {
    return new Shape(columns.subList(0, keySize), keySize);
  }

  public int[] everyColumn() {
    int[] positions = new int[columns.size()];
    Arrays.setAll(positions, position -> position);
    return positions;
  }

  /** The bytes of a block that are there whatever its rows. */
  public int overhead() {
    return Block.descriptor(columns.size()) + Block.SLACK;
  }
}
