package cistern.internal.format;

import cistern.Compression;
import cistern.Layout;
import cistern.cell.Cells;
import cistern.internal.Bytes;
import cistern.internal.Limits;
import cistern.internal.key.Keys;
import java.util.Arrays;
import java.util.BitSet;
import java.util.function.Consumer;

/**
 * Cuts a stream of sorted rows into full blocks. A block's size is known only once its encodings
 * are, so it tries lengths, starting from that of the last block: usually that is the only try.
 */
public final class BlockCutter {
  private static final double FULL = 0.97;
  private static final double AIM = 0.988;
  private static final int INTERPOLATIONS = 3;

  /**
   * A finished block, lent until the next is cut.
   *
   * @param hashes for each row, the {@link Filter#hash} of its partition key
   * @param dead which rows are dead keys
   */
  public record Cut(
      Bytes stored,
      int rows,
      int front,
      long[] hashes,
      BitSet dead,
      Cells first,
      Cells last,
      Cells least,
      Cells greatest) {}

  private final Keys keys;
  private final Layout layout;
  private final Consumer<Cut> sink;
  private final BlockBuilder waiting;
  private final Bytes scratch = new Bytes();
  private final long[] valueCounts;

  /** Rows that repeat pack into almost nothing, so their unpacked bytes need a bound too. */
  private final long mostWaitingBytes;

  private long[] hashes = new long[16];
  private int[] rowBytes = new int[16];
  private BitSet dead = new BitSet();
  private long waitingBytes;
  private long lastHash;

  // A cut is tried at this many rows, or sooner at this many bytes, when rows have grown. Each cut
  // goes over all that waits, so that must not be many blocks' worth.
  private int goal = 16;
  private long goalBytes;

  public BlockCutter(Shape shape, Keys keys, Layout layout, Consumer<Cut> sink) {
    this.keys = keys;
    this.layout = layout;
    this.sink = sink;
    waiting = new BlockBuilder(shape);
    valueCounts = new long[shape.columns().size()];
    mostWaitingBytes = Math.max(8 << 20, 4L * layout.blockSize());
    expect(0);
  }

  /**
   * Copies a row, in stored order, of {@code bytes} unpacked. It waits at least until the next one.
   */
  public void add(Cells row, int bytes, boolean isDead, boolean newPartitionKey) {
    while (waiting.size() >= goal || waitingBytes >= goalBytes) {
      cut(waitingBytes >= mostWaitingBytes);
    }
    int position = waiting.size();
    if (position == hashes.length) {
      hashes = Arrays.copyOf(hashes, 2 * position);
      rowBytes = Arrays.copyOf(rowBytes, 2 * position);
    }
    if (newPartitionKey) {
      lastHash = Filter.hash(keys, row, scratch);
    }
    hashes[position] = lastHash;
    rowBytes[position] = bytes;
    waitingBytes += bytes;
    if (isDead) {
      dead.set(position);
    }
    waiting.add(row);
  }

  /** Takes back the row that was added last. */
  public void dropLast() {
    waiting.dropLast();
    waitingBytes -= rowBytes[waiting.size()];
    dead.clear(waiting.size());
  }

  public void finish() {
    while (waiting.size() > 0) {
      cut(true);
    }
  }

  /** How many rows of the blocks cut so far have a value in a column, by its stored position. */
  public long valueCount(int column) {
    return valueCounts[column];
  }

  /** Cuts a block, unless more rows would fit and may be waited for: then it raises the goal. */
  private void cut(boolean now) {
    int fits = 0;
    int overflows = Limits.BLOCK_ROWS + 1;
    int rows = Math.min(goal, waiting.size());
    for (int tries = 1; ; tries++) {
      int size = waiting.plan(rows);
      if (size <= layout.blockSize() || rows == 1) {
        fits = rows;
      } else {
        overflows = rows;
      }
      int estimate = (int) Math.min(Limits.BLOCK_ROWS, AIM * layout.blockSize() * rows / size);
      boolean full = fits == rows && size >= FULL * layout.blockSize() || overflows == fits + 1;
      if (full || now && fits == waiting.size()) {
        goal = full ? Math.max(fits, estimate) : goal;
        break;
      } else if (fits == waiting.size()) {
        goal = Math.max(fits + 1, estimate);
        expect(waitingBytes);
        return;
      }
      int next = tries < INTERPOLATIONS ? estimate : (fits + overflows) / 2;
      rows = Math.min(Math.max(next, fits + 1), Math.min(overflows - 1, waiting.size()));
    }
    if (rows != fits) {
      waiting.plan(fits);
    }
    emit(fits);
  }

  /** Waits next for a few blocks, given that this many unpacked bytes fit in one. */
  private void expect(long fitted) {
    goalBytes = Math.min(mostWaitingBytes, 4 * Math.max(fitted, layout.blockSize()));
  }

  private void emit(int rows) {
    int left = waiting.size() - rows;
    scratch.truncate(0);
    Cut cut =
        new Cut(
            scratch,
            rows,
            waiting.front(),
            hashes,
            dead.get(0, rows),
            waiting.key(0),
            waiting.key(rows - 1),
            waiting.extremes(rows, -1),
            waiting.extremes(rows, 1));
    int live = rows - cut.dead.cardinality();
    for (int i = 0; i < valueCounts.length; i++) {
      valueCounts[i] += live - waiting.nulls(i);
    }
    waiting.write(scratch);
    if (layout.compression() == Compression.ZSTD) {
      Compressor.compress(scratch);
    }
    sink.accept(cut);
    long fitted = Arrays.stream(rowBytes, 0, rows).asLongStream().sum();
    waitingBytes -= fitted;
    expect(fitted);
    System.arraycopy(hashes, rows, hashes, 0, left);
    System.arraycopy(rowBytes, rows, rowBytes, 0, left);
    dead = dead.get(rows, rows + left);
  }
}
