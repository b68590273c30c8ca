package cistern.cell;

import static cistern.internal.Errors.corrupt;

import cistern.Column;
import cistern.Kind;
import cistern.internal.Domain;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Reads what an {@link ItemWriter} made. For each item, ask {@link #nextIsNull} once, and unless it
 * is, take its {@link #integer} or {@link #string}. A malformed value is {@code CORRUPT}.
 */
public final class ItemReader {
  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private final byte[] bytes;
  private final int end;
  private int position;

  /** Borrows the array for as long as it is read. */
  public ItemReader(byte[] value) {
    this(value, 0, value.length);
  }

  /** The same, for a value that is a stretch of the array. */
  public ItemReader(byte[] bytes, int start, int end) {
    this.bytes = bytes;
    this.end = end;
    position = start;
  }

  public boolean hasNext() {
    return position < end;
  }

  /** Where in the array the next read starts. */
  public int position() {
    return position;
  }

  public boolean nextIsNull(Column field) {
    if (!field.nullable()) {
      return false;
    }
    byte mark = bytes[take(1)];
    if (mark != 0 && mark != 1) {
      throw corrupt("the field \"%s\" is marked %d: neither null nor present", field.name(), mark);
    }
    return mark == 0;
  }

  public long integer(Column field) {
    long value = uncheckedInteger(field);
    if (!Domain.of(field).has(value)) {
      throw corrupt("the field \"%s\" stores %d, which is not of its type", field, value);
    }
    return value;
  }

  /** The caller must check that the value is of the field's type. */
  public long uncheckedInteger(Column field) {
    if (field.kind() == Kind.FLOAT32) {
      return Integer.toUnsignedLong((int) INTS.get(bytes, take(Integer.BYTES)));
    } else if (field.kind() == Kind.FLOAT64) {
      return (long) LONGS.get(bytes, take(Long.BYTES));
    }
    long zigzag = varint();
    return (zigzag >>> 1) ^ -(zigzag & 1);
  }

  /**
   * Reads a list's integers into an array from {@code at} on, until it is full or the next item is
   * not marked as present, and returns where they end. The caller must check their type.
   */
  public int uncheckedIntegers(Column element, long[] into, int at) {
    int mark = element.nullable() ? 1 : 0;
    int filled = element.kind() == Kind.FLOAT32 ? wholeFloats(mark, into, at) : at;
    while (filled < into.length && hasNext() && (mark == 0 || bytes[position] == 1)) {
      position += mark;
      into[filled++] = uncheckedInteger(element);
    }
    return filled;
  }

  /** Embeddings: with items of one size, the bounds are checked once for all. */
  private int wholeFloats(int mark, long[] into, int at) {
    int stride = mark + Integer.BYTES;
    int last = at + Math.min(into.length - at, (end - position) / stride);
    int item = position;
    int filled = at;
    while (filled < last && (mark == 0 || bytes[item] == 1)) {
      into[filled++] = Integer.toUnsignedLong((int) INTS.get(bytes, item + mark));
      item += stride;
    }
    position = item;
    return filled;
  }

  /** Returns a copy. */
  public byte[] string(Column field) {
    int start = skipString();
    byte[] value = Arrays.copyOfRange(bytes, start, position);
    if (!Domain.has(field, value)) {
      throw corrupt("the field \"%s\" stores a value that is not of its type", field);
    }
    return value;
  }

  /** Moves to the end of a string, which it does not check, and returns where it starts. */
  public int skipString() {
    return take(varint());
  }

  private long varint() {
    long value = 0;
    for (int shift = 0; shift < Long.SIZE; shift += 7) {
      byte next = bytes[take(1)];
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

  /** Returns where the bytes start. */
  private int take(long count) {
    if (count < 0 || count > end - position) {
      throw corrupt("a nested value ends within an item");
    }
    int start = position;
    position += (int) count;
    return start;
  }
}
