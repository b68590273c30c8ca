package cistern.internal.format;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Unpacks many rows of one column at once, for one thread, from a block that is on the heap. Each
 * method takes {@code count} rows from {@code first}, and writes them to an array from {@code at}
 * on.
 */
public final class BlockColumn {
  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private static final int NO_RUNS = -1;

  private final Block block;
  private final int column;
  private final byte[] array;

  /** Where the block starts in the array. */
  private final int origin;

  private final int codes;
  private final long base;
  private final long step;
  private final int width;
  private final long mask;
  private final int runEnds;
  private final boolean hasNulls;
  private final boolean isDictionary;
  private final int prefixLength;

  /** Where the last search for a row's run ended. The next is seldom far off. */
  private int run;

  public BlockColumn(Block block, int column) {
    this.block = block;
    this.column = column;
    array = block.bytes.array();
    origin = block.bytes.arrayOffset() + block.start;
    // Read here, and not by the block: one of wide rows has few of them, and many descriptors.
    int descriptor = origin + Block.descriptor(column);
    base = (long) LONGS.get(array, descriptor + Block.BASE);
    step = (long) LONGS.get(array, descriptor + Block.STEP);
    codes = origin + (int) INTS.get(array, descriptor + Block.AT);
    width = array[descriptor + Block.WIDTH];
    mask = width == Long.SIZE ? -1 : (1L << width) - 1;
    int encoding = array[descriptor + Block.ENCODING];
    hasNulls = (encoding & Block.HAS_NULLS) != 0;
    isDictionary = (encoding & (Block.HAS_NULLS - 1)) == Block.DICTIONARY;
    prefixLength = encoding == Block.KEY_STRINGS ? block.prefixLength(column) : 0;
    boolean hasRuns = u16(descriptor + Block.ENTRIES) < block.rows();
    runEnds = hasRuns ? block.bytes.arrayOffset() + block.runEnds(column) : NO_RUNS;
  }

  /** Lends the array that has the block. */
  public byte[] array() {
    return array;
  }

  /** The length of what every string starts with, and {@link #strings} leaves out. */
  public int prefixLength() {
    return prefixLength;
  }

  /** Where that prefix is in the {@link #array}. */
  public int prefixStart() {
    return block.bytes.arrayOffset() + block.heads(column) - prefixLength;
  }

  /** Marks the rows that are null among flags that are all false, and returns how many are. */
  public int nulls(int first, int count, boolean[] into, int at) {
    if (!hasNulls) {
      return 0;
    }
    int bitmap = codes - (block.rows() + 7) / 8;
    int nulls = 0;
    for (int i = 0; i < count; i++) {
      int row = first + i;
      int bit = array[bitmap + (row >>> 3)] >> (row & 7) & 1;
      into[at + i] = bit != 0;
      nulls += bit;
    }
    return nulls;
  }

  public void integers(int first, int count, long[] into, int at) {
    if (runEnds != NO_RUNS) {
      int entry = runOf(first);
      for (int done = 0; done < count; entry++) {
        int end = Math.min(count, endOfRun(entry) - first);
        Arrays.fill(into, at + done, at + end, integer(entry));
        done = end;
      }
    } else if (width == 0) {
      for (int i = 0; i < count; i++) {
        into[at + i] = base + step * (first + i);
      }
    } else {
      int bit = first * width;
      for (int i = 0; i < count; i++) {
        into[at + i] = base + step * codeAt(bit);
        bit += width;
      }
    }
  }

  /** Finds where each string starts and ends in the {@link #array}. */
  public void strings(int first, int count, int[] starts, int[] ends, int at) {
    if (runEnds != NO_RUNS) {
      int entry = runOf(first);
      for (int done = 0; done < count; entry++) {
        int end = Math.min(count, endOfRun(entry) - first);
        Arrays.fill(starts, at + done, at + end, origin + (int) offset(entry));
        Arrays.fill(ends, at + done, at + end, origin + (int) offset(entry + 1));
        done = end;
      }
    } else if (isDictionary) {
      for (int i = 0; i < count; i++) {
        int listed = (int) integer(first + i);
        starts[at + i] = origin + u32(listed);
        ends[at + i] = origin + u32(listed + Integer.BYTES);
      }
    } else {
      int start = origin + (int) offset(first);
      for (int i = 0; i < count; i++) {
        starts[at + i] = start;
        start = origin + (int) offset(first + i + 1);
        ends[at + i] = start;
      }
    }
  }

  long integer(int entry) {
    return base + step * (width == 0 ? entry : codeAt(entry * width));
  }

  long offset(int entry) {
    return base + ((step * entry) >>> 8) + codeAt(entry * width);
  }

  int u32(int offset) {
    return (int) INTS.get(array, origin + offset);
  }

  private int runOf(int row) {
    while (endOfRun(run) <= row) {
      run++;
    }
    while (run > 0 && endOfRun(run - 1) > row) {
      run--;
    }
    return run;
  }

  int endOfRun(int entry) {
    return u16(runEnds + 2 * entry);
  }

  private int u16(int at) {
    return array[at] & 0xff | (array[at + 1] & 0xff) << 8;
  }

  private long codeAt(int bit) {
    return (long) LONGS.get(array, codes + (bit >>> 3)) >>> (bit & 7) & mask;
  }
}
