package cistern.internal.format;

import cistern.cell.Cells;
import cistern.internal.Bytes;
import cistern.internal.key.Keys;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.roaringbitmap.RoaringBitmap;

/** Builds one root or leaf. */
final class NodeBuilder {
  private static final int MOST_CHILDREN = 65_535;

  private final Keys keys;
  private final BlockBuilder lastKeys;
  private final Bytes offsets = new Bytes();
  private final Bytes entries = new Bytes();
  private final RoaringBitmap dead = new RoaringBitmap();
  private long[] hashes = new long[16];
  private int partitionKeys;
  private int keyBytes;
  private int front;

  NodeBuilder(Shape shape, Keys keys) {
    this.keys = keys;
    lastKeys = new BlockBuilder(shape.keyOnly());
  }

  int children() {
    return lastKeys.size();
  }

  /** Whether it has reached about this many bytes, or can count no more children. */
  boolean isFull(int bytes) {
    int estimate =
        Filter.LINE_BYTES * Filter.linesFor(partitionKeys)
            + Node.BYTES_PER_CHILD * children()
            + keyBytes
            + dead.serializedSizeInBytes();
    return estimate >= bytes || children() == MOST_CHILDREN;
  }

  void addChild(Extent extent, int count, Cells lastKey) {
    offsets.addInt(extent.offset());
    entries.addInt(extent.length());
    entries.addInt(extent.crc());
    entries.addShort(count);
    lastKeys.add(lastKey);
    keyBytes += keys.encode(lastKey).length;
  }

  void addBlock(Extent extent, BlockCutter.Cut block) {
    if (hashes.length < partitionKeys + block.rows()) {
      hashes = Arrays.copyOf(hashes, 2 * (partitionKeys + block.rows()));
    }
    for (int row = 0; row < block.rows(); row++) {
      if (partitionKeys == 0 || hashes[partitionKeys - 1] != block.hashes()[row]) {
        hashes[partitionKeys++] = block.hashes()[row];
      }
    }
    long firstRow = (long) children() << 16;
    for (int from = block.dead().nextSetBit(0); from >= 0; ) {
      int to = block.dead().nextClearBit(from);
      dead.add(firstRow + from, firstRow + to);
      from = block.dead().nextSetBit(to);
    }
    front = Math.max(front, block.front());
    addChild(extent, block.rows(), block.last());
  }

  Bytes finish() {
    int children = children();
    Bytes out = new Bytes();
    Filter.write(out, hashes, partitionKeys);
    out.add(offsets.array(), 0, offsets.size());
    out.add(entries.array(), 0, entries.size());
    lastKeys.plan(children);
    lastKeys.write(out);
    int deadBytes = 0;
    if (!dead.isEmpty()) {
      dead.runOptimize();
      deadBytes = dead.serializedSizeInBytes();
      ByteBuffer bitmap = ByteBuffer.allocate(deadBytes);
      dead.serialize(bitmap);
      out.add(bitmap.array());
    }
    out.addInt(Filter.linesFor(partitionKeys));
    out.addInt(deadBytes);
    out.addShort(children);
    out.addShort(Math.min(front, 0xffff));
    return out;
  }
}
