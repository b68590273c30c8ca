package cistern.internal.format;

import java.io.Serializable;

/** A reference to a root, leaf or block within a data file. */
public record Extent(int offset, int length, int crc) implements Serializable {
  public int end() {
    return offset + length;
  }
}
