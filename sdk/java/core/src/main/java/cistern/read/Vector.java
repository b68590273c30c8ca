package cistern.read;

import static cistern.internal.Errors.corrupt;

import cistern.Column;
import cistern.Kind;
import cistern.cell.Cells;
import cistern.cell.Values;
import cistern.internal.Domain;
import cistern.internal.format.BlockColumn;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Many values of one column or field, as the format stores them (SPEC.md, section 2.1): integers,
 * or strings that are stretches of one array. They last until the vector is filled again. Where a
 * value is null, its integer or string means nothing.
 */
public final class Vector {
  /** Arrays that a huge row has made longer than this are not kept for the next. */
  private static final int MOST_KEPT = 4 << 20;

  /** A stretch of a block's array that has been copied, and how far it moved. */
  private record Copied(byte[] block, int low, int high, int shift) {
    boolean has(byte[] array, int from, int to) {
      return array == block && low <= from && to <= high;
    }
  }

  private final Column column;

  /** Null for a column of strings. */
  private final @Nullable Domain domain;

  // Whoever fills the vector writes these. Flags from size on are false.
  int size;
  int nullCount;
  boolean[] nulls;
  long[] integers;
  int[] starts;
  int[] ends;
  byte[] bytes;

  private int usedBytes;

  /** How many more bytes the strings would take if none were shared. */
  private long sharedBytes;

  /** The last dictionary. A merge comes back to its block after each row of another layer. */
  private @Nullable Copied dictionary;

  Vector(Column column) {
    this.column = column;
    domain = column.storedAsInteger() ? Domain.of(column) : null;
    release();
  }

  public Column column() {
    return column;
  }

  public int size() {
    return size;
  }

  public int nullCount() {
    return nullCount;
  }

  public boolean isNull(int position) {
    return nulls[position];
  }

  public long integer(int position) {
    return integers[position];
  }

  /** Lends the array that has all the strings. Equal ones may share their bytes. */
  public byte[] bytes() {
    return bytes;
  }

  /** Whether most strings share their bytes with an earlier one, and so have the same start. */
  public boolean isRepetitive() {
    return sharedBytes > usedBytes;
  }

  /** Where a string starts in {@link #bytes}. */
  public int start(int position) {
    return starts[position];
  }

  public int length(int position) {
    return ends[position] - starts[position];
  }

  /** Returns a copy. */
  public byte[] string(int position) {
    return Arrays.copyOfRange(bytes, starts[position], ends[position]);
  }

  /** A value of any type, as {@link Values} lists them. */
  public @Nullable Object get(int position) {
    Cells cell = new Cells(1);
    if (nulls[position]) {
      cell.setNull(0);
    } else if (hasIntegers()) {
      cell.setInteger(0, integers[position]);
    } else {
      cell.setString(0, string(position));
    }
    return Values.get(cell, 0, column);
  }

  boolean hasIntegers() {
    return domain != null;
  }

  void clear() {
    if (Math.max(nulls.length, bytes.length) > MOST_KEPT) {
      release();
    } else if (nullCount > 0) {
      Arrays.fill(nulls, 0, size, false);
    }
    size = 0;
    nullCount = 0;
    usedBytes = 0;
    sharedBytes = 0;
    dictionary = null;
  }

  /** Keeps only the first values. */
  void truncate(int newSize) {
    if (newSize < size) {
      Arrays.fill(nulls, newSize, size, false);
      size = newSize;
      nullCount = 0;
      for (int i = 0; i < size; i++) {
        nullCount += nulls[i] ? 1 : 0;
      }
    }
  }

  /** Compares two values that are not null, as they are stored. */
  boolean areEqual(int one, int other) {
    return hasIntegers()
        ? integers[one] == integers[other]
        : Arrays.equals(bytes, starts[one], ends[one], bytes, starts[other], ends[other]);
  }

  /** Makes room for this many more values. */
  void reserve(int count) {
    if (count > nulls.length - size) {
      int capacity = Math.max(size + count, 2 * nulls.length);
      nulls = Arrays.copyOf(nulls, capacity);
      if (hasIntegers()) {
        integers = Arrays.copyOf(integers, capacity);
      } else {
        starts = Arrays.copyOf(starts, capacity);
        ends = Arrays.copyOf(ends, capacity);
      }
    }
  }

  void addNulls(int count) {
    reserve(count);
    Arrays.fill(nulls, size, size + count, true);
    if (hasIntegers()) {
      Arrays.fill(integers, size, size + count, 0);
    }
    nullCount += count;
    size += count;
  }

  void addInteger(long value) {
    reserve(1);
    integers[size++] = value;
  }

  void addString(byte[] value) {
    int start = copy(value, 0, value.length);
    addStretch(start, usedBytes);
  }

  /** Adds a string that is in {@link #bytes} already. */
  void addStretch(int start, int end) {
    reserve(1);
    starts[size] = start;
    ends[size++] = end;
  }

  /** Finds some rows' strings in their block, ready for {@link #add}, and returns their length. */
  long locate(BlockColumn stored, int first, int count) {
    reserve(count);
    stored.strings(first, count, starts, ends, size);
    long length = (long) count * stored.prefixLength();
    for (int i = size; i < size + count; i++) {
      length += ends[i] - starts[i];
    }
    return length;
  }

  /** Copies some rows out of a block. Strings must have been through {@link #locate}. */
  void add(BlockColumn stored, int first, int count) {
    reserve(count);
    int from = size;
    nullCount += stored.nulls(first, count, nulls, from);
    size += count;
    if (hasIntegers()) {
      stored.integers(first, count, integers, from);
    } else if (stored.prefixLength() > 0 || !copyTogether(stored.array(), from)) {
      copyEach(stored, from);
    }
    checkFrom(from);
  }

  /**
   * Refuses a value that is not of the column's type. Nested items are checked as they are read.
   */
  void checkFrom(int from) {
    if (domain != null && !domain.hasEveryInteger()) {
      long least = domain.least();
      long greatest = domain.greatest();
      for (int i = from; i < size; i++) {
        if ((integers[i] < least || integers[i] > greatest) && !nulls[i]) {
          throw notOfItsType();
        }
      }
    } else if (domain == null && column.kind() == Kind.DECIMAL) {
      for (int i = from; i < size; i++) {
        if (!nulls[i] && !Domain.has(column, string(i))) {
          throw notOfItsType();
        }
      }
    }
  }

  /**
   * Copies located strings in one piece, as they lie, so that a dictionary stays one. It declines
   * if that would take more bytes than they have.
   */
  private boolean copyTogether(byte[] block, int from) {
    int low = Integer.MAX_VALUE;
    int high = 0;
    long length = 0;
    for (int i = from; i < size; i++) {
      low = Math.min(low, starts[i]);
      high = Math.max(high, ends[i]);
      length += ends[i] - starts[i];
    }
    int shift;
    if (dictionary != null && dictionary.has(block, low, high)) {
      shift = dictionary.shift;
      sharedBytes += length;
    } else if (high - low <= length) {
      shift = copy(block, low, high - low) - low;
      if (high - low < length) {
        dictionary = new Copied(block, low, high, shift);
        sharedBytes += length - (high - low);
      }
    } else {
      return false;
    }
    for (int i = from; i < size; i++) {
      starts[i] += shift;
      ends[i] += shift;
    }
    return true;
  }

  private void copyEach(BlockColumn stored, int from) {
    int prefixLength = stored.prefixLength();
    int prefixStart = prefixLength == 0 ? 0 : stored.prefixStart();
    for (int i = from; i < size; i++) {
      int start = copy(stored.array(), prefixStart, prefixLength);
      copy(stored.array(), starts[i], ends[i] - starts[i]);
      starts[i] = start;
      ends[i] = usedBytes;
    }
  }

  /** Returns where the copy starts. */
  private int copy(byte[] source, int offset, int length) {
    int start = usedBytes;
    usedBytes = Math.addExact(start, length);
    if (usedBytes > bytes.length) {
      bytes = Arrays.copyOf(bytes, Math.max(usedBytes, 2 * bytes.length));
    }
    System.arraycopy(source, offset, bytes, start, length);
    return start;
  }

  private void release() {
    nulls = new boolean[0];
    integers = new long[0];
    starts = new int[0];
    ends = new int[0];
    bytes = new byte[0];
  }

  private RuntimeException notOfItsType() {
    return corrupt("the column \"%s\" stores a value that is not of its type", column);
  }
}
