package cistern.internal.format;

import static cistern.internal.Errors.corrupt;

import java.util.zip.CRC32C;

/** CRC-32C, which every reference has of its target. */
public final class Crc {
  private Crc() {}

  public static int of(byte[] bytes, int offset, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, offset, length);
    return (int) crc.getValue();
  }

  public static void check(byte[] bytes, int offset, int length, int expected) {
    int actual = of(bytes, offset, length);
    if (actual != expected) {
      throw corrupt("the checksum is %08x, and should be %08x", actual, expected);
    }
  }
}
