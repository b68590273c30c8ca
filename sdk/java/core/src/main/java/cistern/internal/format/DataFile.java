package cistern.internal.format;

import cistern.cell.Cells;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * A data file's entry in its range index: SPEC.md, section 5.3. Its keys are never changed.
 *
 * @param rows dead keys included
 */
public record DataFile(
    String name,
    int partition,
    int size,
    int crc,
    int rows,
    int dead,
    Cells first,
    Cells last,
    Cells least,
    Cells greatest,
    Extent root)
    implements Serializable {
  public static final int FOOTER_BYTES = 24;

  /** The last eight bytes of a file, {@code CISTERN} and a line feed, read little-endian. */
  public static final long MAGIC = 0x0a4e_5245_5453_4943L;

  /** The end of a file that has this root. */
  public static byte[] footer(Extent root) {
    return ByteBuffer.allocate(FOOTER_BYTES)
        .order(ByteOrder.LITTLE_ENDIAN)
        .putInt(root.offset())
        .putInt(root.length())
        .putInt(root.crc())
        .putInt(Requirements.FORMAT_VERSION)
        .putLong(MAGIC)
        .array();
  }

  public DataFile inPartition(int number) {
    return new DataFile(name, number, size, crc, rows, dead, first, last, least, greatest, root);
  }
}
