package cistern.internal.format;

import cistern.cell.Cells;
import cistern.internal.Bytes;
import cistern.internal.Limits;
import cistern.internal.key.Keys;
import java.io.IOException;
import java.util.zip.CRC32C;

/** Streams one data file, and holds only its root and one leaf: SPEC.md, section 7. */
public final class FileBuilder {
  private static final int NODE_ALIGNMENT = 64;
  private static final int LEAF_BYTES = 64 << 10;
  private static final int ROOT_BYTES = 16 << 20;
  private static final int WRITE_BYTES = 256 << 10;

  /** Takes the file's bytes, which are only lent. */
  public interface Sink {
    void write(byte[] bytes, int offset, int length) throws IOException;
  }

  private final Shape shape;
  private final Keys keys;
  private final int leafBytes;
  private final Sink sink;
  private final Bytes unwritten = new Bytes();
  private final CRC32C crc = new CRC32C();
  private final NodeBuilder root;
  private final Cells first;
  private final Cells least;
  private final Cells greatest;
  private NodeBuilder leaf;
  private Cells last;
  private int size;
  private int rows;
  private int dead;

  /** Starts the file whose first key this is. */
  public FileBuilder(Shape shape, Keys keys, int blockSize, Cells first, Sink sink) {
    this.shape = shape;
    this.keys = keys;
    this.sink = sink;
    this.first = first;
    last = first;
    least = keys.prefix(first, keys.size());
    greatest = keys.prefix(first, keys.size());
    leafBytes = Math.min(LEAF_BYTES, 4 * blockSize);
    root = new NodeBuilder(shape, keys);
    leaf = new NodeBuilder(shape, keys);
  }

  public void add(BlockCutter.Cut block) throws IOException {
    leaf.addBlock(append(block.stored()), block);
    rows += block.rows();
    dead += block.dead().cardinality();
    last = block.last();
    for (int i = 0; i < keys.size(); i++) {
      if (keys.compareColumn(block.least(), least, i) < 0) {
        keys.copyColumn(block.least(), least, i);
      }
      if (keys.compareColumn(block.greatest(), greatest, i) > 0) {
        keys.copyColumn(block.greatest(), greatest, i);
      }
    }
    if (leaf.isFull(leafBytes)) {
      endLeaf();
    }
  }

  /** Whether it has reached this size, or another block could pass a limit. */
  public boolean isFull(int fileSize) {
    return size >= fileSize
        || rows > Integer.MAX_VALUE - Limits.BLOCK_ROWS
        || root.isFull(ROOT_BYTES);
  }

  public DataFile finish(String name, int partition) throws IOException {
    if (leaf.children() > 0) {
      endLeaf();
    }
    Extent rootAt = appendNode(root);
    Bytes footer = new Bytes();
    footer.add(DataFile.footer(rootAt), 0, DataFile.FOOTER_BYTES);
    append(footer);
    flush();
    return new DataFile(
        name,
        partition,
        size,
        (int) crc.getValue(),
        rows,
        dead,
        first,
        last,
        least,
        greatest,
        rootAt);
  }

  private void endLeaf() throws IOException {
    int blocks = leaf.children();
    root.addChild(appendNode(leaf), blocks, last);
    leaf = new NodeBuilder(shape, keys);
  }

  private Extent appendNode(NodeBuilder node) throws IOException {
    int padding = Math.floorMod(-size, NODE_ALIGNMENT);
    unwritten.addZeros(padding);
    size += padding;
    return append(node.finish());
  }

  private Extent append(Bytes piece) throws IOException {
    Extent extent = new Extent(size, piece.size(), Crc.of(piece.array(), 0, piece.size()));
    size = extent.end();
    unwritten.add(piece.array(), 0, piece.size());
    if (unwritten.size() >= WRITE_BYTES) {
      flush();
    }
    return extent;
  }

  private void flush() throws IOException {
    crc.update(unwritten.array(), 0, unwritten.size());
    sink.write(unwritten.array(), 0, unwritten.size());
    unwritten.truncate(0);
  }
}
