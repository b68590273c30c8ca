package cistern.read;

import cistern.CisternException;
import cistern.cell.Cells;
import cistern.internal.Bytes;
import cistern.internal.format.Block;
import cistern.internal.format.Filter;
import cistern.internal.format.Node;
import cistern.internal.key.Keys;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Walks the records of one lane that are within a range's bounds, in key order. It reads
 * neighbouring blocks together, more each time, and none past the range's end.
 */
final class Cursor {
  private static final int FIRST_READ_BYTES = 128 << 10;

  /** Of two records with one key, that of the higher layer stands. */
  final int layer;

  /** The current record's key, once {@link #loadKey} has been called. */
  final Cells key;

  /** No record has a key below this, which is known before anything is read. */
  final Cells floor;

  private final RowDecoder decoder;
  private final KeyRange range;
  private final Iterator<OpenFile> files;
  private final int mostReadBytes;
  private final @Nullable Long filterHash;
  private final Span leaves = new Span();
  private final Span blocks = new Span();
  private final Span rows = new Span();

  private @Nullable OpenFile file;
  private @Nullable Node leaf;
  private @Nullable Block block;
  private byte[] window = new byte[0];
  private int windowOffset;
  private int readBytes;

  /** A place among a node's children or a block's rows, and where the range ends there. */
  private static final class Span {
    int at;
    int end;

    boolean advance() {
      return ++at < end;
    }
  }

  Cursor(View view, int layer, List<OpenFile> files, KeyRange range, int mostReadBytes) {
    Keys keys = view.keys;
    this.layer = layer;
    this.files = files.iterator();
    this.range = range;
    this.mostReadBytes = mostReadBytes;
    decoder = view.decoders[layer];
    key = new Cells(keys.size());
    floor = files.get(0).entry.first();
    readBytes = Math.min(FIRST_READ_BYTES, mostReadBytes);
    Cells partitionKey = range.partitionKey(keys);
    filterHash = partitionKey == null ? null : Filter.hash(keys, partitionKey, new Bytes());
  }

  /** Moves to the next record, or at first to the first. */
  boolean advance() {
    while (!rows.advance()) {
      if (!nextBlock()) {
        return false;
      }
    }
    return true;
  }

  void loadKey() {
    block.readKey(rows.at, key);
  }

  boolean isDead() {
    return leaf.isDead(blocks.at, rows.at);
  }

  Row decode() {
    try {
      return decoder.decode(block, rows.at, isDead());
    } catch (CisternException e) {
      throw e.at(String.valueOf(file));
    }
  }

  private boolean nextBlock() {
    while (!blocks.advance()) {
      if (!nextLeaf()) {
        return false;
      }
    }
    int offset = leaf.offset(blocks.at);
    if (offset < windowOffset || leaf.extent(blocks.at).end() > windowOffset + window.length) {
      int last = blocks.at;
      while (last + 1 < blocks.end && leaf.extent(last + 1).end() - offset <= readBytes) {
        last++;
      }
      window = file.read(offset, leaf.extent(last).end() - offset);
      windowOffset = offset;
      readBytes = file.isMapped() ? 0 : Math.min(4 * readBytes, mostReadBytes);
    }
    block = file.block(leaf, blocks.at, window, offset - windowOffset);
    enter(rows, block, 0);
    return true;
  }

  private boolean nextLeaf() {
    while (!leaves.advance()) {
      if (!files.hasNext()) {
        return false;
      }
      file = files.next();
      window = new byte[0];
      enter(leaves, file.root().lastKeys(), 1);
    }
    leaf = file.leaf(leaves.at).node();
    if (filterHash == null || leaf.mayHave(filterHash)) {
      enter(blocks, leaf.lastKeys(), 1);
    }
    return true;
  }

  /** The child whose last key is the first beyond the range may still start within it. */
  private void enter(Span span, Block keys, int beyond) {
    span.at = keys.search(range.start().prefix(), range.start().after()) - 1;
    span.end =
        Math.min(keys.search(range.end().prefix(), range.end().after()) + beyond, keys.rows());
  }
}
