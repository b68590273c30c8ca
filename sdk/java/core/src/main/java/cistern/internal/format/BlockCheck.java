package cistern.internal.format;

import static cistern.internal.Errors.corrupt;

import cistern.Column;
import java.nio.ByteBuffer;

/** Checks, once, that no read of some columns of a block can lead outside it. */
final class BlockCheck {
  private final ByteBuffer bytes;
  private final Shape shape;
  private final Block block;

  private BlockCheck(ByteBuffer bytes, Shape shape, int rows) {
    this.bytes = bytes;
    this.shape = shape;
    block = new Block(bytes, 0, rows);
  }

  /** The little-endian buffer is exactly the block, and is not compressed. */
  static Block check(ByteBuffer bytes, Shape shape, int rows, int[] toRead) {
    int columns = shape.columns().size();
    if (bytes.limit() < shape.overhead()
        || bytes.getChar(0) != rows
        || bytes.getChar(2) != columns) {
      throw corrupt(
          "a block does not have the %d rows of %d columns that it should", rows, columns);
    }
    BlockCheck check = new BlockCheck(bytes, shape, rows);
    for (int column : toRead) {
      check.descriptor(column);
      check.arrays(column);
      check.entries(column);
    }
    return check.block;
  }

  private void descriptor(int column) {
    Column type = shape.columns().get(column);
    boolean inKey = column < shape.keySize();
    int encoding = block.encoding(column);
    require(
        column,
        "encoding",
        type.storedAsInteger()
            ? encoding == Block.INTEGERS
            : inKey
                ? encoding == Block.KEY_STRINGS
                : encoding == Block.STRINGS || encoding == Block.DICTIONARY);
    require(column, "null bitmap", type.nullable() || !hasNulls(column));
    int entries = block.entries(column);
    boolean mayHaveRuns = column < shape.keySize() - 1;
    require(
        column,
        "number of entries",
        entries == block.rows() || mayHaveRuns && entries > 0 && entries < block.rows());
    int width = block.u8(column, Block.WIDTH);
    require(column, "width", width <= 56 || width == 64);
    int codeBytes = Codes.bytes(encoding >= Block.STRINGS ? entries + 1 : entries, width);
    int at = block.codes(column);
    require(column, "offset", at >= headerEnd() && at <= bytes.limit() - Block.SLACK - codeBytes);
  }

  private void arrays(int column) {
    int entries = block.entries(column);
    int first = block.codes(column);
    if (hasNulls(column)) {
      first -= (block.rows() + 7) / 8;
    } else if (entries < block.rows()) {
      first = block.runEnds(column);
    } else if (block.encoding(column) == Block.KEY_STRINGS) {
      first = block.heads(column) - block.prefixLength(column);
    }
    require(column, "offset", first >= headerEnd());
    if (entries < block.rows()) {
      runs(column, entries);
    }
  }

  private void runs(int column, int entries) {
    BlockColumn runs = new BlockColumn(block, column);
    int previous = 0;
    for (int entry = 0; entry < entries; entry++) {
      int end = runs.endOfRun(entry);
      require(column, "run", previous < end);
      previous = end;
    }
    require(column, "last run", previous == block.rows());
  }

  private void entries(int column) {
    int encoding = block.encoding(column);
    if (encoding == Block.INTEGERS) {
      require(
          column, "step", block.u8(column, Block.WIDTH) == 0 || block.i64(column, Block.STEP) != 0);
      return;
    }
    BlockColumn strings = new BlockColumn(block, column);
    if (encoding == Block.DICTIONARY) {
      dictionary(column, strings);
    } else {
      offsets(column, strings);
    }
  }

  private void dictionary(int column, BlockColumn strings) {
    int limit = bytes.limit();
    for (int entry = 0, entries = block.entries(column); entry < entries; entry++) {
      long listed = strings.integer(entry);
      require(column, "dictionary code", listed >= 0 && listed <= limit - 8);
      int from = strings.u32((int) listed);
      int to = strings.u32((int) listed + Integer.BYTES);
      require(column, "string offset", 0 <= from && from <= to && to <= limit);
    }
  }

  private void offsets(int column, BlockColumn strings) {
    long previous = 0;
    for (int entry = 0, entries = block.entries(column); entry <= entries; entry++) {
      long offset = strings.offset(entry);
      require(column, "string offset", previous <= offset);
      previous = offset;
    }
    require(column, "string offset", previous <= bytes.limit());
  }

  private boolean hasNulls(int column) {
    return (block.u8(column, Block.ENCODING) & Block.HAS_NULLS) != 0;
  }

  private int headerEnd() {
    return Block.descriptor(shape.columns().size());
  }

  private void require(int column, String what, boolean holds) {
    if (!holds) {
      throw corrupt("the column \"%s\" has a bad %s", shape.columns().get(column).name(), what);
    }
  }
}
