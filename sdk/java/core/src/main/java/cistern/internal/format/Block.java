package cistern.internal.format;

import cistern.cell.Cells;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Reads a block in place: SPEC.md, section 8. It trusts bytes that {@link BlockCheck} has passed,
 * and is safe for many threads. Columns are counted in stored order.
 */
public final class Block {
  static final int SLACK = 8;

  // Where a descriptor's fields are.
  static final int BASE = 0;
  static final int STEP = 8;
  static final int AT = 16;
  static final int WIDTH = 20;
  static final int ENCODING = 21;
  static final int ENTRIES = 22;

  static final int INTEGERS = 0;
  static final int DICTIONARY = 1;
  static final int STRINGS = 2;
  static final int KEY_STRINGS = 3;
  static final int HAS_NULLS = 128;

  private static final int LINE_BYTES = 64;
  private static final int MOST_WARMED_BYTES = 16 * LINE_BYTES;

  final ByteBuffer bytes;
  final int start;
  private final int rows;

  /** Never read. It keeps the compiler from dropping the reads of {@link #warm}. */
  private int warmed;

  /** Borrows a little-endian buffer, in which the block is at {@code start}. */
  public Block(ByteBuffer bytes, int start, int rows) {
    this.bytes = bytes;
    this.start = start;
    this.rows = rows;
  }

  /** Checks a stored block, which it inflates if need be and otherwise borrows. */
  public static Block open(byte[] array, int offset, int length, Shape shape, int rows) {
    return open(array, offset, length, shape, rows, shape.everyColumn());
  }

  /** The same, for one who reads no other columns than these, which must include the key's. */
  public static Block open(
      byte[] array, int offset, int length, Shape shape, int rows, int[] columns) {
    ByteBuffer stored =
        ByteBuffer.wrap(array, offset, length).slice().order(ByteOrder.LITTLE_ENDIAN);
    return BlockCheck.check(
        Compressor.isCompressed(array, offset, length) ? Compressor.inflate(stored) : stored,
        shape,
        rows,
        columns);
  }

  static int descriptor(int column) {
    return 4 + 24 * column;
  }

  /**
   * Reads a byte of each cache line of the block's front, so that the processor waits for them all
   * at once, and not for each as a search comes to it. Java has no other way to prefetch.
   */
  public Block warm(int front) {
    int end = Math.min(Math.min(front, MOST_WARMED_BYTES), bytes.limit() - 1 - start);
    int sum = bytes.get(start + end);
    for (int at = 0; at < end; at += LINE_BYTES) {
      sum += bytes.get(start + at);
    }
    warmed = sum;
    return this;
  }

  /** Its bytes, once inflated. Only a block from {@link #open} knows them. */
  public int length() {
    return bytes.limit();
  }

  public int rows() {
    return rows;
  }

  public boolean isNull(int column, int row) {
    if ((u8(column, ENCODING) & HAS_NULLS) == 0) {
      return false;
    }
    // Only key columns have other arrays, and they have no nulls.
    int bitmap = codes(column) - (rows + 7) / 8;
    return (bytes.get(bitmap + (row >>> 3)) >> (row & 7) & 1) != 0;
  }

  public long integer(int column, int row) {
    return integerEntry(column, entryOf(column, row));
  }

  /** Returns a copy. */
  public byte[] string(int column, int row) {
    int entry = entryOf(column, row);
    int prefix = prefixLength(column);
    int from = (int) stringStart(column, entry);
    int length = (int) stringEnd(column, entry) - from;
    byte[] string = new byte[prefix + length];
    if (prefix > 0) {
      bytes.get(heads(column) - prefix, string, 0, prefix);
    }
    bytes.get(start + from, string, prefix, length);
    return string;
  }

  /** Copies a row's first columns, which must be of the key, into all of {@code key}. */
  public void readKey(int row, Cells key) {
    for (int column = 0; column < key.size(); column++) {
      if (encoding(column) == INTEGERS) {
        key.setInteger(column, integer(column, row));
      } else {
        key.setString(column, string(column, row));
      }
    }
  }

  /** The first row whose key is not below the prefix, or is above it if {@code after}. */
  public int search(Cells prefix, boolean after) {
    long range = rowsWith(prefix, !after);
    return (int) (after ? range : range >>> 32);
  }

  /** The row with this whole key, or -1. */
  public int find(Cells key) {
    long range = rowsWith(key, true);
    int first = (int) (range >>> 32);
    return first < (int) range ? first : -1;
  }

  /**
   * The rows that start with the prefix, or the empty range where they would be: its first row in
   * the high half, and its end in the low. With {@code firstOnly} the end may come too soon.
   */
  private long rowsWith(Cells prefix, boolean firstOnly) {
    int low = 0;
    int high = rows;
    for (int column = 0; column < prefix.size() && low < high; column++) {
      int from = low == 0 ? 0 : entryOf(column, low);
      int to = high == rows ? entries(column) : entryOf(column, high - 1) + 1;
      int first = firstEntry(column, from, to, prefix, false);
      int end;
      if (first == to || compare(column, first, prefix) != 0) {
        end = first;
      } else if (firstOnly && column == prefix.size() - 1) {
        end = first + 1;
      } else {
        end = firstEntry(column, first + 1, to, prefix, true);
      }
      // A run may reach beyond the rows that agree on the columns before.
      int newLow = Math.min(Math.max(low, firstRow(column, first)), high);
      high = Math.min(Math.max(low, firstRow(column, end)), high);
      low = newLow;
    }
    return (long) low << 32 | high;
  }

  /** The first entry in the range that is not below the key's value, or that is above it. */
  private int firstEntry(int column, int from, int to, Cells key, boolean above) {
    if (encoding(column) == INTEGERS) {
      long value = key.integer(column);
      if (above && value == Long.MAX_VALUE) {
        return to;
      }
      return firstInteger(column, from, to, above ? value + 1 : value);
    }
    byte[] value = key.string(column);
    int order = comparePrefix(column, value);
    if (order != 0) {
      return order > 0 ? from : to;
    }
    int prefix = prefixLength(column);
    int head = head(value, prefix, value.length);
    int heads = heads(column);
    int low = from;
    int high = to;
    while (low < high) {
      int middle = (low + high) >>> 1;
      order = Integer.compareUnsigned(bytes.getInt(heads + 4 * middle), head);
      if (order == 0) {
        order = compareSuffix(column, middle, value);
      }
      if (order < 0 || order == 0 && above) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  private int firstInteger(int column, int from, int to, long value) {
    long base = i64(column, BASE);
    long step = i64(column, STEP);
    int width = u8(column, WIDTH);
    int codes = codes(column);
    int low = from;
    int high = to;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (base + step * (width == 0 ? middle : code(codes, width, middle)) < value) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  private int compare(int column, int entry, Cells key) {
    if (encoding(column) == INTEGERS) {
      return Long.compare(integerEntry(column, entry), key.integer(column));
    }
    int order = comparePrefix(column, key.string(column));
    return order != 0 ? order : compareSuffix(column, entry, key.string(column));
  }

  /** Zero if the value starts with the column's prefix. */
  private int comparePrefix(int column, byte[] value) {
    int prefix = prefixLength(column);
    return compareBytes(heads(column) - prefix, prefix, value, 0, Math.min(prefix, value.length));
  }

  private int compareSuffix(int column, int entry, byte[] value) {
    int from = (int) stringStart(column, entry);
    int prefix = prefixLength(column);
    return compareBytes(
        start + from, (int) stringEnd(column, entry) - from, value, prefix, value.length - prefix);
  }

  private int compareBytes(int at, int length, byte[] value, int valueAt, int valueLength) {
    for (int i = 0, shared = Math.min(length, valueLength); i < shared; i++) {
      int order = Byte.compareUnsigned(bytes.get(at + i), value[valueAt + i]);
      if (order != 0) {
        return order;
      }
    }
    return length - valueLength;
  }

  /** The first four bytes from {@code from}, padded with zeros, as a big-endian number. */
  static int head(byte[] string, int from, int to) {
    int head = 0;
    for (int at = from; at < from + 4; at++) {
      head = head << 8 | (at < to ? string[at] & 0xff : 0);
    }
    return head;
  }

  private int entryOf(int column, int row) {
    int high = entries(column);
    if (high == rows) {
      return row;
    }
    int ends = runEnds(column);
    int low = 0;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (bytes.getChar(ends + 2 * middle) <= row) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /** The entry may be one past the last. */
  private int firstRow(int column, int entry) {
    if (entry == 0 || entries(column) == rows) {
      return entry;
    }
    return bytes.getChar(runEnds(column) + 2 * (entry - 1));
  }

  private long integerEntry(int column, int entry) {
    int width = u8(column, WIDTH);
    return i64(column, BASE)
        + i64(column, STEP) * (width == 0 ? entry : code(codes(column), width, entry));
  }

  private long stringStart(int column, int entry) {
    return encoding(column) == DICTIONARY ? listed(column, entry, 0) : offset(column, entry);
  }

  private long stringEnd(int column, int entry) {
    return encoding(column) == DICTIONARY ? listed(column, entry, 4) : offset(column, entry + 1);
  }

  private long listed(int column, int entry, int field) {
    return bytes.getInt(start + (int) integerEntry(column, entry) + field);
  }

  private long offset(int column, int entry) {
    return i64(column, BASE)
        + ((i64(column, STEP) * entry) >>> 8)
        + code(codes(column), u8(column, WIDTH), entry);
  }

  private long code(int codes, int width, int entry) {
    int bit = entry * width;
    long word = bytes.getLong(codes + (bit >>> 3)) >>> (bit & 7);
    return width == 64 ? word : word & ((1L << width) - 1);
  }

  int runEnds(int column) {
    int end =
        encoding(column) == KEY_STRINGS ? heads(column) - prefixLength(column) : codes(column);
    return end - 2 * entries(column);
  }

  int heads(int column) {
    return codes(column) - 2 - 4 * entries(column);
  }

  int prefixLength(int column) {
    return encoding(column) == KEY_STRINGS ? bytes.getChar(codes(column) - 2) : 0;
  }

  int codes(int column) {
    return start + bytes.getInt(start + descriptor(column) + AT);
  }

  int entries(int column) {
    return bytes.getChar(start + descriptor(column) + ENTRIES);
  }

  int encoding(int column) {
    return u8(column, ENCODING) & ~HAS_NULLS;
  }

  int u8(int column, int field) {
    return bytes.get(start + descriptor(column) + field) & 0xff;
  }

  long i64(int column, int field) {
    return bytes.getLong(start + descriptor(column) + field);
  }
}
