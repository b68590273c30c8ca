package cistern.internal.format;

import cistern.cell.Cells;
import java.io.Serializable;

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

  public DataFile inPartition(int number) {
    return new DataFile(name, number, size, crc, rows, dead, first, last, least, greatest, root);
  }
}
