package cistern.internal.format;

import static cistern.internal.Errors.corrupt;

import cistern.internal.Limits;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** A root or a leaf: SPEC.md, section 7.1. It is safe for many threads. */
public final class Node {
  static final int TRAILER_BYTES = 12;
  static final int BYTES_PER_CHILD = 14;

  /** The objects of one of a bitmap's containers, apart from its values. */
  private static final int CONTAINER_BYTES = 64;

  private final ByteBuffer bytes;
  private final int lines;
  private final int children;
  private final Block lastKeys;
  private final @Nullable RoaringBitmap dead;

  /** Checks and keeps the bytes of the node that is at {@code offset} in its file. */
  public Node(byte[] stored, int offset, Shape keyShape, boolean leaf) {
    bytes = ByteBuffer.wrap(stored).order(ByteOrder.LITTLE_ENDIAN);
    int trailer = stored.length - TRAILER_BYTES;
    if (trailer < 0) {
      throw corrupt("an index is too short");
    }
    lines = bytes.getInt(trailer);
    int deadBytes = bytes.getInt(trailer + 4);
    children = bytes.getChar(trailer + 8);
    long keysAt = (long) Filter.LINE_BYTES * lines + (long) BYTES_PER_CHILD * children;
    long deadAt = (long) trailer - deadBytes;
    boolean fitsItsLevel = leaf ? lines > 0 && deadBytes >= 0 : lines == 0 && deadBytes == 0;
    if (!fitsItsLevel || children == 0 || keysAt > deadAt) {
      throw corrupt("an index has a bad trailer");
    }
    checkChildren(offset);
    lastKeys = BlockCheck.check(part(keysAt, deadAt), keyShape, children, keyShape.everyColumn());
    dead = deadBytes == 0 ? null : parseDead(part(deadAt, trailer));
  }

  public int children() {
    return children;
  }

  /** A row for each child, with the last key under it. */
  public Block lastKeys() {
    return lastKeys;
  }

  /** How many of a child block's first bytes a search is likely to read. */
  public int front() {
    return bytes.getChar(bytes.limit() - 2);
  }

  public int offset(int child) {
    return bytes.getInt(Filter.LINE_BYTES * lines + 4 * child);
  }

  public Extent extent(int child) {
    return new Extent(offset(child), bytes.getInt(entry(child)), bytes.getInt(entry(child) + 4));
  }

  /** A block's rows, or a leaf's blocks. */
  public int count(int child) {
    return bytes.getChar(entry(child) + 8);
  }

  /** False if no row of this leaf has the partition key with this {@link Filter#hash}. */
  public boolean mayHave(long hash) {
    return Filter.mayHave(bytes.array(), lines, hash);
  }

  public boolean hasDead() {
    return dead != null;
  }

  public boolean isDead(int child, int row) {
    return dead != null && dead.contains(child << 16 | row);
  }

  /** Tells which of a block's rows are dead, without keeping the node's bytes in memory. */
  public IntPredicate deadRows(int child) {
    RoaringBitmap rows = dead;
    return rows == null ? row -> false : row -> rows.contains(child << 16 | row);
  }

  /** The heap that its bytes and its bitmap take. */
  public int heapBytes() {
    return dead == null
        ? bytes.capacity()
        : bytes.capacity() + dead.getSizeInBytes() + CONTAINER_BYTES * dead.getContainerCount();
  }

  private int entry(int child) {
    return Filter.LINE_BYTES * lines + 4 * children + 10 * child;
  }

  private ByteBuffer part(long from, long to) {
    return bytes.slice((int) from, (int) (to - from)).order(ByteOrder.LITTLE_ENDIAN);
  }

  private void checkChildren(int ownOffset) {
    long end = 0;
    for (int child = 0; child < children; child++) {
      Extent extent = extent(child);
      boolean follows = extent.offset() >= end;
      end = (long) extent.offset() + extent.length();
      if (!follows
          || extent.length() <= 0
          || extent.length() > Limits.PIECE_BYTES
          || end > ownOffset
          || count(child) == 0) {
        throw corrupt("child %d of an index has a bad offset, length or count", child);
      }
    }
  }

  private RoaringBitmap parseDead(ByteBuffer stored) {
    RoaringBitmap rows = new RoaringBitmap();
    boolean valid;
    try {
      rows.deserialize(stored);
      valid = rows.serializedSizeInBytes() == stored.limit() && isValid(rows);
    } catch (IOException | RuntimeException e) {
      // The library has no one exception for bad input.
      valid = false;
    }
    if (!valid || marksAbsentRow(rows)) {
      throw corrupt("a leaf has a bad bitmap of dead rows");
    }
    return rows;
  }

  private static boolean isValid(RoaringBitmap rows) {
    if (rows.validate()) {
      return true;
    }
    // The library also refuses runs that are not the smallest container, which the format allows.
    rows.runOptimize();
    return rows.validate();
  }

  private boolean marksAbsentRow(RoaringBitmap rows) {
    for (int child = 0; child < children; child++) {
      if (rows.intersects(((long) child << 16) + count(child), (child + 1L) << 16)) {
        return true;
      }
    }
    return rows.intersects((long) children << 16, 1L << 32);
  }
}
