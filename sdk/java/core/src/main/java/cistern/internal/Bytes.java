package cistern.internal;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/** A growing array of bytes, to which integers are added little-endian. */
public final class Bytes {
  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private byte[] array = new byte[32];
  private int size;

  public Bytes() {}

  public int size() {
    return size;
  }

  /** Lends the array whose first {@link #size} bytes these are, until more are added. */
  public byte[] array() {
    return array;
  }

  public byte[] toArray() {
    return Arrays.copyOf(array, size);
  }

  public void truncate(int newSize) {
    size = newSize;
  }

  public void dropFirst(int count) {
    size -= count;
    System.arraycopy(array, count, array, 0, size);
  }

  public void addByte(int value) {
    int at = extend(1);
    array[at] = (byte) value;
  }

  public void addShort(int value) {
    addByte(value);
    addByte(value >> 8);
  }

  public void addInt(int value) {
    int at = extend(Integer.BYTES);
    INTS.set(array, at, value);
  }

  public void addLong(long value) {
    int at = extend(Long.BYTES);
    LONGS.set(array, at, value);
  }

  public void add(byte[] bytes) {
    add(bytes, 0, bytes.length);
  }

  public void add(byte[] bytes, int offset, int length) {
    int at = extend(length);
    System.arraycopy(bytes, offset, array, at, length);
  }

  /** Returns where the zeros start. */
  public int addZeros(int count) {
    int at = extend(count);
    Arrays.fill(array, at, size, (byte) 0);
    return at;
  }

  /** Sets bit {@code bit} of the bit array that starts at byte {@code at}. */
  public void setBit(int at, int bit) {
    array[at + (bit >>> 3)] |= (byte) (1 << (bit & 7));
  }

  private int extend(int count) {
    int at = size;
    size = Math.addExact(at, count);
    if (size > array.length) {
      array = Arrays.copyOf(array, Math.max(size, 2 * array.length));
    }
    return at;
  }
}
