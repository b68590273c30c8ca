package cistern.internal.format;

import cistern.Column;
import cistern.cell.Cells;
import cistern.internal.Bytes;

/** Holds rows, in stored order, and encodes the first so many of them as a block. */
final class BlockBuilder {
  private final Shape shape;
  private final ColumnBuffer[] columns;

  BlockBuilder(Shape shape) {
    this.shape = shape;
    columns = new ColumnBuffer[shape.columns().size()];
    for (int i = 0; i < columns.length; i++) {
      Column column = shape.columns().get(i);
      boolean mayHaveRuns = i < shape.keySize() - 1;
      columns[i] =
          column.storedAsInteger()
              ? new IntegerColumn(mayHaveRuns)
              : new StringColumn(i < shape.keySize(), mayHaveRuns);
    }
  }

  int size() {
    return columns[0].size;
  }

  /** Copies a row. If it is only a key, the other columns are filled. */
  void add(Cells row) {
    for (int i = 0; i < columns.length; i++) {
      if (i >= row.size()) {
        columns[i].addFiller();
      } else if (row.isNull(i)) {
        columns[i].addNull();
      } else {
        columns[i].add(row, i);
      }
    }
  }

  void dropLast() {
    for (ColumnBuffer column : columns) {
      column.dropLast();
    }
  }

  Cells key(int row) {
    Cells key = new Cells(shape.keySize());
    for (int i = 0; i < key.size(); i++) {
      columns[i].get(row, key, i);
    }
    return key;
  }

  /** Each key column's greatest value in the first rows if {@code sign} is 1, or least if -1. */
  Cells extremes(int rows, int sign) {
    Cells key = new Cells(shape.keySize());
    columns[0].get(sign > 0 ? rows - 1 : 0, key, 0);
    for (int i = 1; i < key.size(); i++) {
      int extreme = 0;
      for (int row = 1; row < rows; row++) {
        if (sign * columns[i].compare(row, extreme) > 0) {
          extreme = row;
        }
      }
      columns[i].get(extreme, key, i);
    }
    return key;
  }

  /** Plans a block of the first rows, and returns its size. */
  int plan(int rows) {
    int size = shape.overhead();
    for (ColumnBuffer column : columns) {
      size += column.plan(rows);
    }
    return size;
  }

  /** How many of the planned block's rows are null in a column. No dead key is. */
  int nulls(int column) {
    return columns[column].plannedNulls();
  }

  /** How many of the planned block's first bytes a search reads. */
  int front() {
    return frontOf(shape.keySize());
  }

  private int frontOf(int count) {
    int end = Block.descriptor(columns.length);
    for (int i = 0; i < count; i++) {
      end += columns[i].frontBytes;
    }
    return end;
  }

  /** Adds the block that was last planned, and drops its rows. */
  void write(Bytes out) {
    int start = out.size();
    int rows = columns[0].rows;
    out.addShort(rows);
    out.addShort(columns.length);
    int frontAt = Block.descriptor(columns.length);
    int dataAt = frontOf(columns.length);
    for (ColumnBuffer column : columns) {
      column.writeDescriptor(out, frontAt, dataAt);
      frontAt += column.frontBytes;
      dataAt += column.dataBytes;
    }
    for (ColumnBuffer column : columns) {
      column.writeFront(out);
    }
    for (ColumnBuffer column : columns) {
      column.writeData(out, out.size() - start);
      column.dropFirst(rows);
    }
    out.addZeros(Block.SLACK);
  }
}
