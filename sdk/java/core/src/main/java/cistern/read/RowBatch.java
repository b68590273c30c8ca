package cistern.read;

import cistern.Column;
import cistern.cell.Cells;
import cistern.internal.format.BlockColumn;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Rows, column by column, in memory that is used again and again by one thread. It is full at 4,096
 * rows, or fewer if they are wide, or once its strings come to 1 MiB. {@link Scan#next} fills it.
 */
public final class RowBatch {
  private static final int MOST_ROWS = 4096;
  private static final int FULL_BYTES = 1 << 20;

  /** So few that the processor's cache still has them when they are read. */
  private static final int MOST_VALUES = 32 << 10;

  private final List<Column> columns;
  private final Vector[] vectors;
  private final int mostRows;
  private int rows;

  /** The length of the strings, counting each time that one is repeated. */
  private long bytes;

  public RowBatch(List<Column> columns) {
    this.columns = List.copyOf(columns);
    vectors = columns.stream().map(Vector::new).toArray(Vector[]::new);
    mostRows = Math.min(MOST_ROWS, 1 + MOST_VALUES / Math.max(1, vectors.length));
  }

  public List<Column> columns() {
    return columns;
  }

  public int rows() {
    return rows;
  }

  /** The same vector for as long as the batch lives. */
  public Vector vector(int column) {
    return vectors[column];
  }

  public boolean isFull() {
    return rows >= mostRows || bytes >= FULL_BYTES;
  }

  public void clear() {
    for (Vector vector : vectors) {
      vector.clear();
    }
    rows = 0;
    bytes = 0;
  }

  /** Copies a row whose cells are those of the batch's columns. */
  public void add(Cells row) {
    for (int i = 0; i < vectors.length; i++) {
      if (row.isNull(i)) {
        vectors[i].addNulls(1);
      } else if (vectors[i].hasIntegers()) {
        vectors[i].addInteger(row.integer(i));
      } else {
        vectors[i].addString(row.string(i));
        bytes += row.string(i).length;
      }
    }
    rows++;
  }

  /**
   * Copies the first of some rows of a block, and as many more as fit, and returns how many that
   * is. A column that the block lacks is null.
   */
  int add(@Nullable BlockColumn[] stored, int first, int offered) {
    int count = Math.min(offered, mostRows - rows);
    long length = locateStrings(stored, first, count);
    while (length > FULL_BYTES && count > 1) {
      count /= 2;
      length = locateStrings(stored, first, count);
    }
    for (int i = 0; i < vectors.length; i++) {
      if (stored[i] == null) {
        vectors[i].addNulls(count);
      } else {
        vectors[i].add(stored[i], first, count);
      }
    }
    rows += count;
    bytes += length;
    return count;
  }

  private long locateStrings(@Nullable BlockColumn[] stored, int first, int count) {
    long length = 0;
    for (int i = 0; i < vectors.length; i++) {
      if (stored[i] != null && !vectors[i].hasIntegers()) {
        length += vectors[i].locate(stored[i], first, count);
      }
    }
    return length;
  }
}
