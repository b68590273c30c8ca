package cistern.internal.format;

import cistern.internal.Bytes;

/** Packs unsigned integers of one width, from the least significant bit on. */
final class Codes {
  private final Bytes out;
  private final int width;
  private long word;
  private int used;

  Codes(Bytes out, int width) {
    this.out = out;
    this.width = width;
  }

  static int widthOf(long greatestUnsigned) {
    int bits = Long.SIZE - Long.numberOfLeadingZeros(greatestUnsigned);
    return bits > 56 ? Long.SIZE : bits;
  }

  static int bytes(int count, int width) {
    return (count * width + 7) / 8;
  }

  void add(long code) {
    word |= code << used;
    used += width;
    if (used >= Long.SIZE) {
      out.addLong(word);
      used -= Long.SIZE;
      word = used == 0 ? 0 : code >>> (width - used);
    }
  }

  void finish() {
    for (int bit = 0; bit < used; bit += 8) {
      out.addByte((int) (word >>> bit));
    }
  }
}
