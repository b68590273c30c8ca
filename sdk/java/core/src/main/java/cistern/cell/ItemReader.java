package cistern.cell;

import static cistern.internal.Errors.corrupt;

import cistern.Column;
import cistern.internal.Domain;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Reads what an {@link ItemWriter} made. For each item, ask {@link #nextIsNull} once, and unless it
 * is, take its {@link #integer} or {@link #string}. A malformed value is {@code CORRUPT}.
 */
public final class ItemReader {
  private final ByteBuffer in;

  /** Borrows the array for as long as it is read. */
  public ItemReader(byte[] value) {
    in = ByteBuffer.wrap(value).order(ByteOrder.LITTLE_ENDIAN);
  }

  public boolean hasNext() {
    return in.hasRemaining();
  }

  public boolean nextIsNull(Column field) {
    if (!field.nullable()) {
      return false;
    }
    byte mark = need(1).get();
    if (mark != 0 && mark != 1) {
      throw corrupt("the field \"%s\" is marked %d: neither null nor present", field.name(), mark);
    }
    return mark == 0;
  }

  public long integer(Column field) {
    long value =
        switch (field.kind()) {
          case FLOAT32 -> Integer.toUnsignedLong(need(Integer.BYTES).getInt());
          case FLOAT64 -> need(Long.BYTES).getLong();
          default -> {
            long zigzag = varint();
            yield (zigzag >>> 1) ^ -(zigzag & 1);
          }
        };
    if (!Domain.of(field).has(value)) {
      throw corrupt("the field \"%s\" stores %d, which is not of its type", field, value);
    }
    return value;
  }

  /** Returns a copy. */
  public byte[] string(Column field) {
    long length = varint();
    need(length);
    byte[] value = new byte[(int) length];
    in.get(value);
    if (!Domain.has(field, value)) {
      throw corrupt("the field \"%s\" stores a value that is not of its type", field);
    }
    return value;
  }

  private long varint() {
    long value = 0;
    for (int shift = 0; shift < Long.SIZE; shift += 7) {
      byte next = need(1).get();
      if (shift == 63 && (next & 0xfe) != 0) {
        break;
      }
      value |= (next & 0x7fL) << shift;
      if (next >= 0) {
        return value;
      }
    }
    throw corrupt("a nested value has a varint of over 64 bits");
  }

  private ByteBuffer need(long bytes) {
    if (bytes < 0 || bytes > in.remaining()) {
      throw corrupt("a nested value ends within an item");
    }
    return in;
  }
}
