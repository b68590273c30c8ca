package cistern.internal.format;

import cistern.cell.Cells;
import cistern.internal.Bytes;
import java.util.Arrays;

/** A waiting column of integers. */
final class IntegerColumn extends ColumnBuffer {
  private long[] values = new long[16];
  private long least;

  IntegerColumn(boolean mayHaveRuns) {
    super(mayHaveRuns);
    encoding = Block.INTEGERS;
  }

  @Override
  void add(Cells row, int position) {
    add(row.integer(position));
  }

  @Override
  void addFiller() {
    add(0);
  }

  private void add(long value) {
    if (size == values.length) {
      values = Arrays.copyOf(values, 2 * size);
    }
    values[size++] = value;
  }

  @Override
  void get(int row, Cells into, int position) {
    into.setInteger(position, values[row]);
  }

  @Override
  int compare(int row, int other) {
    return Long.compare(values[row], values[other]);
  }

  @Override
  void shift(int count) {
    System.arraycopy(values, count, values, 0, size - count);
  }

  @Override
  int planEntries() {
    long low = Long.MAX_VALUE;
    long high = Long.MIN_VALUE;
    for (int entry = 0; entry < entries; entry++) {
      if (!isNull(entry)) {
        long value = values[rowOf(entry)];
        low = Math.min(low, value);
        high = Math.max(high, value);
      }
    }
    least = low > high ? 0 : low;
    step = low >= high ? 0 : commonDivisor();
    width = step == 0 || isEvenSeries() ? 0 : Codes.widthOf(Long.divideUnsigned(high - low, step));
    return 0;
  }

  /** How far an entry is above the least, unsigned. */
  private long excess(int entry) {
    return isNull(entry) ? 0 : values[rowOf(entry)] - least;
  }

  private long commonDivisor() {
    long divisor = 0;
    for (int entry = 0; entry < entries && divisor != 1; entry++) {
      long rest = divisor == 0 ? excess(entry) : Long.remainderUnsigned(excess(entry), divisor);
      while (rest != 0) {
        long next = Long.remainderUnsigned(divisor, rest);
        divisor = rest;
        rest = next;
      }
    }
    return divisor;
  }

  private boolean isEvenSeries() {
    for (int entry = 0; entry < entries; entry++) {
      if (excess(entry) != step * entry) {
        return false;
      }
    }
    // A series that only wraps round to its values would not order as they do.
    return Long.compareUnsigned(step, Long.divideUnsigned(-1L, entries - 1)) <= 0;
  }

  @Override
  long base(int dataAt) {
    return least;
  }

  @Override
  void writeCodes(Bytes out) {
    if (width == 0) {
      return;
    }
    Codes codes = new Codes(out, width);
    for (int entry = 0; entry < entries; entry++) {
      codes.add(step == 1 ? excess(entry) : Long.divideUnsigned(excess(entry), step));
    }
    codes.finish();
  }
}
