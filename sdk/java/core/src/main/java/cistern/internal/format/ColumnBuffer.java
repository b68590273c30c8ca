package cistern.internal.format;

import cistern.cell.Cells;
import cistern.internal.Bytes;
import java.util.Arrays;
import java.util.BitSet;

/**
 * One column of the rows that wait for a block. {@link #plan} chooses the smallest encoding for the
 * first so many of them, and the write methods follow the last plan.
 */
abstract sealed class ColumnBuffer permits IntegerColumn, StringColumn {
  private final boolean mayHaveRuns;
  private BitSet nulls = new BitSet();
  private int[] runStarts = new int[0];
  private boolean hasNulls;
  private int arrayBytes;

  /** How many rows wait. */
  int size;

  // The plan.
  int rows;
  int entries;
  int encoding;
  int width;
  long step;
  int frontBytes;
  int dataBytes;

  ColumnBuffer(boolean mayHaveRuns) {
    this.mayHaveRuns = mayHaveRuns;
  }

  /** Copies a cell that is not null. */
  abstract void add(Cells row, int position);

  /** Adds a value that means nothing. */
  abstract void addFiller();

  /** Copies a waiting value out. */
  abstract void get(int row, Cells into, int position);

  abstract int compare(int row, int other);

  /** Plans the entries, and returns the bytes of any arrays that are particular to the encoding. */
  abstract int planEntries();

  /** The descriptor's base, given where in the block the column's data starts. */
  abstract long base(int dataAt);

  abstract void writeCodes(Bytes out);

  void writeData(Bytes out, int dataAt) {}

  abstract void shift(int count);

  final void addNull() {
    nulls.set(size);
    addFiller();
  }

  final boolean isNull(int row) {
    return hasNulls && nulls.get(row);
  }

  /** How many of the planned rows are null. */
  final int plannedNulls() {
    return hasNulls ? nulls.get(0, rows).cardinality() : 0;
  }

  void dropLast() {
    nulls.clear(--size);
  }

  final void dropFirst(int count) {
    nulls = nulls.get(count, size);
    shift(count);
    size -= count;
  }

  /** The row whose value an entry stores. */
  final int rowOf(int entry) {
    return entries == rows ? entry : runStarts[entry];
  }

  /** Returns the bytes that the first {@code count} rows would add to a block. */
  final int plan(int count) {
    rows = count;
    int firstNull = nulls.nextSetBit(0);
    hasNulls = firstNull >= 0 && firstNull < rows;
    int runs = mayHaveRuns ? findRuns() : rows;
    int withRuns = runs < rows ? planWith(runs) : Integer.MAX_VALUE;
    int without = planWith(rows);
    return withRuns < without ? planWith(runs) : without;
  }

  private int planWith(int count) {
    entries = count;
    dataBytes = 0;
    arrayBytes =
        planEntries() + (hasNulls ? (rows + 7) / 8 : 0) + (entries < rows ? 2 * entries : 0);
    frontBytes = arrayBytes + Codes.bytes(encoding >= Block.STRINGS ? entries + 1 : entries, width);
    return frontBytes + dataBytes;
  }

  private int findRuns() {
    if (runStarts.length < rows) {
      runStarts = Arrays.copyOf(runStarts, 2 * rows);
    }
    int runs = 1;
    for (int row = 1; row < rows; row++) {
      if (compare(row, row - 1) != 0) {
        runStarts[runs++] = row;
      }
    }
    return runs;
  }

  final void writeDescriptor(Bytes out, int frontAt, int dataAt) {
    out.addLong(base(dataAt));
    out.addLong(step);
    out.addInt(frontAt + arrayBytes);
    out.addByte(width);
    out.addByte(hasNulls ? encoding | Block.HAS_NULLS : encoding);
    out.addShort(entries);
  }

  /** Writes the arrays and the codes. */
  final void writeFront(Bytes out) {
    if (hasNulls) {
      int bitmap = out.addZeros((rows + 7) / 8);
      for (int row = nulls.nextSetBit(0); row >= 0 && row < rows; row = nulls.nextSetBit(row + 1)) {
        out.setBit(bitmap, row);
      }
    }
    if (entries < rows) {
      for (int entry = 1; entry <= entries; entry++) {
        out.addShort(entry < entries ? runStarts[entry] : rows);
      }
    }
    writeCodes(out);
  }
}
