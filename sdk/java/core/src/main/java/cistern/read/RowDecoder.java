package cistern.read;

import static cistern.internal.Errors.corrupt;

import cistern.Column;
import cistern.cell.Cells;
import cistern.internal.Domain;
import cistern.internal.format.Block;
import cistern.internal.format.BlockColumn;
import cistern.internal.format.Shape;
import org.jspecify.annotations.Nullable;

/** Copies the projected columns out of one layer's blocks, matching them by name. */
final class RowDecoder {
  private final Projection projection;
  private final int keySize;

  /** Each column's place in the layer's blocks, or -1 if the layer lacks it. */
  private final int[] stored;

  /** Null for a column of strings. */
  private final @Nullable Domain[] domains;

  RowDecoder(Projection projection, Shape shape) {
    this.projection = projection;
    keySize = shape.keySize();
    Projection own = new Projection(shape.columns());
    stored = projection.columns.stream().mapToInt(column -> own.find(column.name())).toArray();
    domains =
        projection.columns.stream()
            .map(column -> column.storedAsInteger() ? Domain.of(column) : null)
            .toArray(Domain[]::new);
  }

  Row decode(Block block, int row, boolean dead) {
    Cells cells = new Cells(stored.length);
    for (int i = 0; i < stored.length; i++) {
      int column = stored[i];
      Domain domain = domains[i];
      if (column < 0 || column >= keySize && (dead || block.isNull(column, row))) {
        cells.setNull(i);
      } else if (domain != null) {
        long value = block.integer(column, row);
        require(domain.has(value), i);
        cells.setInteger(i, value);
      } else {
        byte[] value = block.string(column, row);
        require(Domain.has(projection.columns.get(i), value), i);
        cells.setString(i, value);
      }
    }
    return new Row(projection, cells, dead);
  }

  /** The projected columns of a block that is on the heap, with null for any that it lacks. */
  @Nullable BlockColumn[] columns(Block block) {
    @Nullable BlockColumn[] columns = new BlockColumn[stored.length];
    for (int i = 0; i < stored.length; i++) {
      columns[i] = stored[i] < 0 ? null : new BlockColumn(block, stored[i]);
    }
    return columns;
  }

  private void require(boolean ofItsType, int position) {
    if (!ofItsType) {
      Column column = projection.columns.get(position);
      throw corrupt("the column \"%s\" stores a value that is not of its type", column);
    }
  }
}
