package cistern.internal.format;

import java.nio.ByteBuffer;

/** Unpacks many columns of one row at once. */
public final class BlockRow {
  private BlockRow() {}

  /**
   * Reads a row's integers from columns outside the key, which have no runs. That of {@code
   * columns[i]} goes to {@code into[places[i]]}, and means nothing if the cell is null. Returns
   * false if none of the columns has a null in this block.
   */
  public static boolean integers(Block block, int row, int[] columns, int[] places, long[] into) {
    ByteBuffer bytes = block.bytes;
    int start = block.start;
    // Each code is in another cache line. In so short a loop, the processor waits for many at once.
    for (int i = 0; i < columns.length; i++) {
      int descriptor = start + Block.descriptor(columns[i]);
      int bit = row * bytes.get(descriptor + Block.WIDTH);
      into[places[i]] = bytes.getLong(start + bytes.getInt(descriptor + Block.AT) + (bit >>> 3));
    }
    int encodings = 0;
    for (int i = 0; i < columns.length; i++) {
      int descriptor = start + Block.descriptor(columns[i]);
      int width = bytes.get(descriptor + Block.WIDTH);
      long word = into[places[i]] >>> (row * width & 7);
      long code = width == 0 ? row : word & -1L >>> (Long.SIZE - width);
      into[places[i]] =
          bytes.getLong(descriptor + Block.BASE) + bytes.getLong(descriptor + Block.STEP) * code;
      encodings |= bytes.get(descriptor + Block.ENCODING);
    }
    return (encodings & Block.HAS_NULLS) != 0;
  }
}
