package cistern.read;

import static cistern.internal.Errors.corrupt;

import cistern.CisternException;
import cistern.Store;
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
import java.lang.ref.SoftReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One data file, for any number of threads. Its root is kept, and its leaves until the JVM wants
 * their memory. Threads that race to load a piece each get an equal one.
 */
final class OpenFile {
  /** {@code inPlace} marks the mapped blocks that have been checked, and need no inflating. */
  record Leaf(Node node, boolean[] inPlace) {}

  private record Top(
      @Nullable ByteBuffer mapped,
      Node root,
      AtomicReferenceArray<@Nullable SoftReference<Leaf>> leaves) {
    @Nullable Leaf kept(int child) {
      SoftReference<Leaf> leaf = leaves.get(child);
      return leaf == null ? null : leaf.get();
    }
  }

  final DataFile entry;
  private final Store store;
  private final String path;
  private final byte @Nullable [] rootCopy;
  private final Shape shape;
  private final boolean mayMap;
  private volatile @Nullable Top top;

  OpenFile(
      Store store,
      String path,
      DataFile entry,
      byte @Nullable [] rootCopy,
      Shape shape,
      boolean mayMap) {
    this.store = store;
    this.path = path;
    this.entry = entry;
    this.rootCopy = rootCopy;
    this.shape = shape;
    this.mayMap = mayMap;
  }

  Node root() {
    return top().root;
  }

  boolean hasRoot() {
    return top != null;
  }

  boolean hasLeaf(int leaf) {
    return top().kept(leaf) != null;
  }

  boolean hasBlock(int leaf, int block) {
    Leaf kept = top().kept(leaf);
    return kept != null && kept.inPlace[block];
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

  Leaf leaf(int child) {
    Top loaded = top();
    Leaf leaf = loaded.kept(child);
    if (leaf == null) {
      Node node = node(loaded.mapped, loaded.root.extent(child), true);
      if (node.children() != loaded.root.count(child)) {
        throw corrupt("%s: leaf %d does not have the blocks that the root counts", this, child);
      }
      leaf = new Leaf(node, new boolean[node.children()]);
      loaded.leaves.set(child, new SoftReference<>(leaf));
    }
    return leaf;
  }

  /** A block that may be in mapped memory: call {@link #checkWhole} after reading it. */
  Block block(Leaf leaf, int child) {
    ByteBuffer mapped = top().mapped;
    if (mapped != null && leaf.inPlace[child]) {
      return new Block(mapped, leaf.node.offset(child), leaf.node.count(child))
          .warm(leaf.node.front());
    }
    Extent extent = leaf.node.extent(child);
    byte[] stored = read(extent.offset(), extent.length());
    Block block = block(leaf.node, child, stored, 0);
    leaf.inPlace[child] = mapped != null && !Compressor.isCompressed(stored, 0, stored.length);
    return block;
  }

  /** Checks and borrows a block that has been read into {@code bytes}. */
  Block block(Node leaf, int child, byte[] bytes, int at) {
    Extent extent = leaf.extent(child);
    return checked(
        extent, bytes, at, () -> Block.open(bytes, at, extent.length(), shape, leaf.count(child)));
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
        store.read(path, offset, bytes);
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
    return loaded != null ? loaded : load();
  }

  private synchronized Top load() {
    Top loaded = top;
    if (loaded == null) {
      ByteBuffer mapped = mayMap ? map() : null;
      Node root =
          rootCopy != null
              ? parse(rootCopy, entry.root(), false)
              : node(mapped, entry.root(), false);
      loaded = new Top(mapped, root, new AtomicReferenceArray<>(root.children()));
      top = loaded;
    }
    return loaded;
  }

  private @Nullable ByteBuffer map() {
    try {
      ByteBuffer mapped = store.map(path).orElse(null);
      if (mapped != null && mapped.limit() < entry.size()) {
        throw new EOFException();
      }
      return mapped == null ? null : mapped.order(ByteOrder.LITTLE_ENDIAN);
    } catch (IOException e) {
      throw Errors.reading(toString(), e);
    }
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
    return store + "/" + path;
  }
}
