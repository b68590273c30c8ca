package cistern.read;

import static cistern.internal.Errors.corrupt;

import cistern.Column;
import cistern.cell.Cells;
import cistern.internal.Domain;
import cistern.internal.format.Block;
import cistern.internal.format.BlockColumn;
import cistern.internal.format.BlockRow;
import cistern.internal.format.Shape;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Copies the projected columns out of one layer's blocks, matching them by name. */
final class RowDecoder {
  /** The places in the layer's blocks of the key's columns and the projected ones. */
  final int[] columnsRead;

  private final Projection projection;
  private final int keySize;

  /** Each column's place in the layer's blocks, or -1 if the layer lacks it. */
  private final int[] stored;

  /** Null for a column of strings. */
  private final @Nullable Domain[] domains;

  /** The positions of the layer's integers outside the key, which are read together. */
  private final int[] plain;

  private final int[] plainStored;
  private final int[] others;

  RowDecoder(Projection projection, Shape shape) {
    this.projection = projection;
    keySize = shape.keySize();
    Projection own = new Projection(shape.columns());
    stored = projection.columns.stream().mapToInt(column -> own.find(column.name())).toArray();
    columnsRead =
        IntStream.concat(
                IntStream.range(0, keySize), IntStream.of(stored).filter(place -> place >= keySize))
            .toArray();
    domains =
        projection.columns.stream()
            .map(column -> column.storedAsInteger() ? Domain.of(column) : null)
            .toArray(Domain[]::new);
    IntPredicate isPlain = position -> stored[position] >= keySize && domains[position] != null;
    plain = IntStream.range(0, stored.length).filter(isPlain).toArray();
    plainStored = IntStream.of(plain).map(position -> stored[position]).toArray();
    others = IntStream.range(0, stored.length).filter(isPlain.negate()).toArray();
  }

  Row decode(Block block, int row, boolean dead) {
    long[] integers = new long[stored.length];
    Cells cells = new Cells(integers);
    boolean mayHaveNulls = dead || BlockRow.integers(block, row, plainStored, plain, integers);
    for (int position : others) {
      decodeCell(block, row, dead, cells, position);
    }
    for (int position : plain) {
      if (mayHaveNulls && isNull(block, row, dead, stored[position])) {
        integers[position] = 0;
        cells.setNull(position);
      } else {
        require(domains[position].has(integers[position]), position);
      }
    }
    return new Row(projection, cells, dead);
  }

  private void decodeCell(Block block, int row, boolean dead, Cells cells, int position) {
    int column = stored[position];
    if (isNull(block, row, dead, column)) {
      cells.setNull(position);
    } else if (domains[position] != null) {
      long value = block.integer(column, row);
      require(domains[position].has(value), position);
      cells.setInteger(position, value);
    } else {
      byte[] value = block.string(column, row);
      require(Domain.has(projection.columns.get(position), value), position);
      cells.setString(position, value);
    }
  }

  private boolean isNull(Block block, int row, boolean dead, int column) {
    return column < 0 || column >= keySize && (dead || block.isNull(column, row));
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
