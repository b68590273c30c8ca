package cistern.read;

import cistern.CisternException;
import cistern.cell.Cells;
import cistern.internal.Bytes;
import cistern.internal.format.Block;
import cistern.internal.format.BlockColumn;
import cistern.internal.format.Extent;
import cistern.internal.format.Filter;
import cistern.internal.format.Node;
import cistern.internal.key.Keys;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Walks the records of one lane that are within a range's bounds, in the range's order. It reads
 * neighbouring blocks together, more each time, and none past the range's end or its limit.
 */
final class Cursor {
  private static final int FIRST_READ_BYTES = 128 << 10;

  /** A cursor is long once it has entered this part of what it may read at once. */
  private static final int SHORT_PART = 64;

  /** To compare this many keys in turn costs about what a search does. */
  private static final int FEW_ROWS = 4;

  /** Of two records with one key, that of the higher layer stands. */
  final int layer;

  /** The key that {@link #loadKey} read last. */
  final Cells key;

  /** No record comes before this key, which is known before anything is read. */
  final Cells floor;

  private final Keys keys;
  private final RowDecoder decoder;
  private final KeyRange range;
  private final List<OpenFile> lane;
  private final int mostReadBytes;
  private final @Nullable Long filterHash;

  /** 1 forwards, and -1 in reverse. */
  private final int direction;

  // The files, leaves and blocks that have yet to be entered, and the rows yet to be passed.
  private final Places files = new Places();
  private final Places leaves = new Places();
  private final Places blocks = new Places();
  private final Places rows = new Places();

  private @Nullable OpenFile file;
  private @Nullable Node leaf;
  private @Nullable Block block;

  /** The block's place in the leaf. */
  private int child;

  /** The block's projected columns, once a batch has asked for them. */
  private @Nullable BlockColumn @Nullable [] columns;

  private byte[] window = new byte[0];
  private int windowOffset;
  private int readBytes;
  private int leafNumber;
  private long enteredBytes;
  private long passedRows;

  /** The row of the block that {@link #key} is from, or -1. */
  private int keyRow;

  /** What {@link #countBefore} last found. */
  private int lastCount;

  /** Some of a lane's files, a node's children or a block's rows. */
  private final class Places {
    int next;
    int left;

    void set(int from, int to) {
      next = direction > 0 ? from : to - 1;
      left = Math.max(0, to - from);
    }

    int ahead(int count) {
      return next + direction * count;
    }

    /** Returns the first of them. */
    int take(int count) {
      int first = next;
      next = ahead(count);
      left -= count;
      return first;
    }
  }

  Cursor(View view, int layer, List<OpenFile> lane, KeyRange range, int mostReadBytes) {
    this.layer = layer;
    this.lane = lane;
    this.range = range;
    this.mostReadBytes = mostReadBytes;
    keys = view.keys;
    decoder = view.decoders[layer];
    direction = range.reverse() ? -1 : 1;
    files.set(0, lane.size());
    key = new Cells(keys.size());
    floor = range.floor(keys, lane.get(files.next).entry);
    readBytes = Math.min(FIRST_READ_BYTES, mostReadBytes);
    Cells partitionKey = range.partitionKey(keys);
    filterHash = partitionKey == null ? null : Filter.hash(keys, partitionKey, new Bytes());
  }

  /** Whether its floor is outside the range, and so leaves it free to have the very first key. */
  boolean mayBeFirst() {
    return range.reverse()
        ? range.end().precedes(keys, floor)
        : !range.start().precedes(keys, floor);
  }

  /** Whether there is a current record. It reads on if the block has been passed. */
  boolean hasRecord() {
    while (rows.left == 0) {
      if (!nextBlock()) {
        return false;
      }
    }
    return true;
  }

  /** The current record, and those after it in its block. */
  int leftInBlock() {
    return rows.left;
  }

  /**
   * How many of those come before a key, as the current one must. Where lanes interleave, the
   * answer is small, and the key that ends the count is the next that the merge will need.
   */
  int countBefore(Cells rival) {
    int count = 1;
    if (lastCount < FEW_ROWS) {
      int most = Math.min(FEW_ROWS, rows.left);
      while (count < most && direction * keys.compare(loadKey(count), rival) < 0) {
        count++;
      }
    }
    if (lastCount >= FEW_ROWS || count == FEW_ROWS) {
      int found =
          range.reverse()
              ? rows.next + 1 - block.search(rival, true)
              : block.search(rival, false) - rows.next;
      // Even a block that is out of order must not stall the merge.
      count = Math.max(1, Math.min(found, rows.left));
    }
    lastCount = count;
    return count;
  }

  void pass(int count) {
    rows.take(count);
    passedRows += count;
  }

  /** Reads the key of the record that is this far past the current one. */
  Cells loadKey(int ahead) {
    if (keyRow != rows.ahead(ahead)) {
      keyRow = rows.ahead(ahead);
      block.readKey(keyRow, key);
    }
    return key;
  }

  boolean mayHaveDead() {
    return leaf.hasDead();
  }

  boolean isDead(int ahead) {
    return leaf.isDead(child, rows.ahead(ahead));
  }

  Row decode() {
    try {
      return decoder.decode(block, rows.next, isDead(0));
    } catch (CisternException e) {
      throw e.at(String.valueOf(file));
    }
  }

  /** Copies some of the next {@code count} records, which are live, and returns how many. */
  int copyTo(RowBatch batch, int count) {
    if (columns == null) {
      columns = decoder.columns(block);
    }
    try {
      // A block unpacks only forwards.
      return batch.add(columns, rows.next, range.reverse() ? 1 : count);
    } catch (CisternException e) {
      throw e.at(String.valueOf(file));
    }
  }

  private boolean nextBlock() {
    while (blocks.left == 0) {
      if (!nextLeaf()) {
        return false;
      }
    }
    child = blocks.take(1);
    Extent extent = leaf.extent(child);
    block = file.shelvedBlock(leafNumber, child);
    if (block == null) {
      if (extent.offset() < windowOffset || extent.end() > windowOffset + window.length) {
        readWindow();
      }
      int at = extent.offset() - windowOffset;
      block =
          isShort()
              ? file.blockToKeep(leafNumber, leaf, child, window, at, decoder.columnsRead)
              : file.block(leaf, child, window, at, decoder.columnsRead);
    }
    enteredBytes += block.length();
    columns = null;
    keyRow = -1;
    enter(rows, block, 0);
    return true;
  }

  /**
   * A short cursor shares its reads and fills the cache, as a get does. One of very many is not.
   */
  private boolean isShort() {
    return mostReadBytes > FIRST_READ_BYTES && enteredBytes < mostReadBytes / SHORT_PART;
  }

  /** Reads the block, and some that follow. Few of its own rows may be in the range. */
  private void readWindow() {
    // Rows that are hidden or dropped do not count towards a limit, so the walk may go far past it.
    long wantedRows = passedRows < range.mostRows() ? range.mostRows() - passedRows : passedRows;
    int last = child;
    for (int i = 0; i < blocks.left && wantedRows > 0; i++) {
      if (bytesOf(child, blocks.ahead(i)) > readBytes) {
        break;
      }
      last = blocks.ahead(i);
      wantedRows -= leaf.count(last);
    }
    windowOffset = leaf.offset(Math.min(child, last));
    int length = bytesOf(child, last);
    window =
        isShort()
            ? file.load(file.spanPiece(windowOffset, length))
            : file.read(windowOffset, length);
    readBytes = file.isMapped() ? 0 : Math.min(4 * readBytes, mostReadBytes);
  }

  /** The length of two of the leaf's blocks, with all between them. */
  private int bytesOf(int one, int other) {
    return leaf.extent(Math.max(one, other)).end() - leaf.offset(Math.min(one, other));
  }

  private boolean nextLeaf() {
    while (leaves.left == 0) {
      if (files.left == 0) {
        return false;
      }
      file = lane.get(files.take(1));
      window = new byte[0];
      enter(leaves, file.root().lastKeys(), 1);
    }
    leafNumber = leaves.take(1);
    leaf = (isShort() ? file.leaf(leafNumber) : file.leafInPassing(leafNumber)).node();
    if (filterHash == null || leaf.mayHave(filterHash)) {
      enter(blocks, leaf.lastKeys(), 1);
    }
    return true;
  }

  /** The child whose last key is the first beyond the range may still start within it. */
  private void enter(Places places, Block sorted, int beyond) {
    int from = sorted.search(range.start().prefix(), range.start().after());
    int to = sorted.search(range.end().prefix(), range.end().after()) + beyond;
    places.set(from, Math.min(to, sorted.rows()));
  }
}
