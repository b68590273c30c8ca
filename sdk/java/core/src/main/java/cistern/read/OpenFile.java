package cistern.read;

import static cistern.internal.Errors.corrupt;

import cistern.CisternException;
import cistern.cell.Cells;
import cistern.internal.Errors;
import cistern.internal.format.Block;
import cistern.internal.format.Compressor;
import cistern.internal.format.Crc;
import cistern.internal.format.DataFile;
import cistern.internal.format.Extent;
import cistern.internal.format.Node;
import cistern.internal.format.Shape;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One data file, for any number of threads. It keeps its root, and puts its leaves and blocks on a
 * shelf.
 */
final class OpenFile {
  /** {@code inPlace} marks the mapped blocks that have been checked, and need no inflating. */
  record Leaf(int number, Node node, boolean[] inPlace) {
    int heapBytes() {
      return node.heapBytes() + inPlace.length;
    }
  }

  private record Top(@Nullable ByteBuffer mapped, Node root, Shelf shelf) {}

  final DataFile entry;
  private final Source source;
  private final String path;
  private final byte @Nullable [] rootCopy;
  private final Shape shape;
  private volatile @Nullable Top top;

  OpenFile(Source source, String path, DataFile entry, byte @Nullable [] rootCopy, Shape shape) {
    this.source = source;
    this.path = path;
    this.entry = entry;
    this.rootCopy = rootCopy;
    this.shape = shape;
  }

  Node root() {
    return top().root;
  }

  boolean hasRoot() {
    return top != null;
  }

  boolean isMapped() {
    return top().mapped != null;
  }

  /** The first child of a root or leaf of this file under which the key, which is in it, can be. */
  int childFor(Node node, Cells key) {
    int child = node.lastKeys().search(key, false);
    if (child == node.children()) {
      throw corrupt("%s: an index ends before the last key that its parent has for it", this);
    }
    return child;
  }

  Leaf leaf(int number) {
    Leaf kept = keptLeaf(number);
    return kept != null ? kept : load(leafPiece(number));
  }

  /** For a long scan, whose leaves would push others out of a cache. */
  Leaf leafInPassing(int number) {
    if (!top().shelf.hasBudget()) {
      return leaf(number);
    }
    Leaf kept = keptLeaf(number);
    return kept != null ? kept : readLeaf(number);
  }

  @Nullable Leaf keptLeaf(int number) {
    return top().shelf.leaf(number);
  }

  /** A block that may be in mapped memory: call {@link #checkWhole} after reading it. */
  @Nullable Block keptBlock(Leaf leaf, int child) {
    Node node = leaf.node;
    return leaf.inPlace[child]
        ? inPlace(node.offset(child), node.count(child), node.front())
        : shelvedBlock(leaf.number, child);
  }

  /** A block on the heap. */
  @Nullable Block shelvedBlock(int leaf, int child) {
    return top().shelf.block(leaf, child);
  }

  /**
   * Waits for any piece but the root. To read a mapped one is quicker than to hand it to a thread.
   */
  <T> T load(Piece<T> piece) {
    return isMapped() ? piece.read() : source.loader().load(piece);
  }

  Piece<Node> rootPiece() {
    return new Piece<>(this, Piece.NONE, Piece.NONE) {
      @Override
      @Nullable Node kept() {
        return hasRoot() ? root() : null;
      }

      @Override
      Node read() {
        return readTop().root;
      }
    };
  }

  Piece<Leaf> leafPiece(int number) {
    return new Piece<>(this, number, Piece.NONE) {
      @Override
      @Nullable Leaf kept() {
        return keptLeaf(number);
      }

      @Override
      Leaf read() {
        Leaf leaf = readLeaf(number);
        top().shelf.keepLeaf(number, leaf);
        return leaf;
      }
    };
  }

  /** As for {@link #keptBlock}. The piece does not keep the leaf in memory. */
  Piece<Block> blockPiece(Leaf leaf, int child) {
    int number = leaf.number;
    Extent extent = leaf.node.extent(child);
    int rows = leaf.node.count(child);
    int front = leaf.node.front();
    boolean[] marks = isMapped() ? leaf.inPlace : null;
    return new Piece<>(this, number, child) {
      @Override
      @Nullable Block kept() {
        return marks != null && marks[child]
            ? inPlace(extent.offset(), rows, front)
            : shelvedBlock(number, child);
      }

      @Override
      Block read() {
        byte[] stored = OpenFile.this.read(extent.offset(), extent.length());
        Block block = checkBlock(extent, rows, stored, 0, shape.everyColumn());
        if (marks != null && !Compressor.isCompressed(stored, 0, stored.length)) {
          marks[child] = true;
        } else {
          top().shelf.keepBlock(number, child, block);
        }
        return block;
      }
    };
  }

  /** The bytes of some neighbouring blocks, which are shared and must not be changed. */
  Piece<byte[]> spanPiece(int offset, int length) {
    return new Piece<>(this, offset, length) {
      @Override
      byte @Nullable [] kept() {
        return null;
      }

      @Override
      byte[] read() {
        return OpenFile.this.read(offset, length);
      }
    };
  }

  /** As {@link #block}, but it also puts a copy in the cache, if that would spare later work. */
  Block blockToKeep(int leafNumber, Node leaf, int child, byte[] bytes, int at, int[] columns) {
    Shelf shelf = top().shelf;
    int length = leaf.extent(child).length();
    if (!shelf.hasBudget() || isMapped() && !Compressor.isCompressed(bytes, at, length)) {
      return block(leaf, child, bytes, at, columns);
    }
    byte[] copy = Arrays.copyOfRange(bytes, at, at + length);
    Block block = block(leaf, child, copy, 0, shape.everyColumn());
    shelf.keepBlock(leafNumber, child, block);
    return block;
  }

  /**
   * Checks and borrows a block that has been read into {@code bytes}. Only these of its columns may
   * be read, though the checksum is of them all.
   */
  Block block(Node leaf, int child, byte[] bytes, int at, int[] columns) {
    return checkBlock(leaf.extent(child), leaf.count(child), bytes, at, columns);
  }

  /** The rest of the last page of a file that is cut reads as zeros, with no fault. */
  void checkWhole() {
    ByteBuffer mapped = top().mapped;
    if (mapped != null && mapped.getLong(entry.size() - Long.BYTES) != DataFile.MAGIC) {
      throw corrupt("%s has been cut short", this);
    }
  }

  byte[] read(int offset, int length) {
    return read(top().mapped, offset, length);
  }

  /** Checksums are taken of a copy, because a fault within the JVM's own CRC code is fatal. */
  private byte[] read(@Nullable ByteBuffer mapped, int offset, int length) {
    byte[] bytes = new byte[length];
    try {
      if (mapped == null) {
        source.loader().countFetch(length);
        source.store().read(path, offset, bytes);
      } else {
        mapped.get(offset, bytes);
      }
    } catch (IOException e) {
      throw Errors.reading(toString(), e);
    }
    return bytes;
  }

  private Top top() {
    Top loaded = top;
    if (loaded != null) {
      return loaded;
    }
    source.loader().load(rootPiece());
    return top;
  }

  private synchronized Top readTop() {
    Top loaded = top;
    if (loaded == null) {
      ByteBuffer mapped = source.mayMap() ? map() : null;
      Node root =
          rootCopy != null
              ? parse(rootCopy, entry.root(), false)
              : node(mapped, entry.root(), false);
      loaded = new Top(mapped, root, source.shelves().apply(root.children()));
      top = loaded;
    }
    return loaded;
  }

  private @Nullable ByteBuffer map() {
    try {
      ByteBuffer mapped = source.store().map(path).orElse(null);
      if (mapped != null && mapped.limit() < entry.size()) {
        throw new EOFException();
      }
      return mapped == null ? null : mapped.order(ByteOrder.LITTLE_ENDIAN);
    } catch (IOException e) {
      throw Errors.reading(toString(), e);
    }
  }

  private Leaf readLeaf(int number) {
    Top loaded = top();
    Node node = node(loaded.mapped, loaded.root.extent(number), true);
    if (node.children() != loaded.root.count(number)) {
      throw corrupt("%s: leaf %d does not have the blocks that the root counts", this, number);
    }
    return new Leaf(number, node, new boolean[node.children()]);
  }

  private Block inPlace(int offset, int rows, int front) {
    return new Block(top().mapped, offset, rows).warm(front);
  }

  private Block checkBlock(Extent extent, int rows, byte[] bytes, int at, int[] columns) {
    return checked(
        extent, bytes, at, () -> Block.open(bytes, at, extent.length(), shape, rows, columns));
  }

  private Node node(@Nullable ByteBuffer mapped, Extent extent, boolean leaf) {
    return parse(read(mapped, extent.offset(), extent.length()), extent, leaf);
  }

  private Node parse(byte[] bytes, Extent extent, boolean leaf) {
    return checked(extent, bytes, 0, () -> new Node(bytes, extent.offset(), shape.keyOnly(), leaf));
  }

  private <T> T checked(Extent extent, byte[] bytes, int at, Supplier<T> parse) {
    try {
      Crc.check(bytes, at, extent.length(), extent.crc());
      return parse.get();
    } catch (CisternException e) {
      throw e.at(this + " at offset " + extent.offset());
    }
  }

  @Override
  public String toString() {
    return source.store() + "/" + path;
  }
}
