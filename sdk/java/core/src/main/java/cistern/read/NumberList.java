package cistern.read;

import static cistern.internal.Errors.invalid;

import cistern.Column;
import cistern.Kind;
import cistern.cell.ItemReader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Copies a stored list of numbers into a primitive array. A null element is {@code INVALID}. */
final class NumberList {
  private final Column list;
  private final Column element;
  private final byte[] stored;

  /** The bytes before each element that say whether it is null. */
  private final int markBytes;

  NumberList(Column list, byte[] stored) {
    this.list = list;
    this.stored = stored;
    element = list.fields().get(0);
    markBytes = element.nullable() ? 1 : 0;
  }

  float[] floats() {
    int stride = checkedStride(Float.BYTES);
    ByteBuffer in = ByteBuffer.wrap(stored).order(ByteOrder.LITTLE_ENDIAN);
    float[] values = new float[stored.length / stride];
    if (markBytes == 0) {
      in.asFloatBuffer().get(values);
      return values;
    }
    for (int i = 0; i < values.length; i++) {
      values[i] = in.getFloat(i * stride + markBytes);
    }
    return values;
  }

  double[] doubles() {
    boolean narrow = element.kind() == Kind.FLOAT32;
    int stride = checkedStride(narrow ? Float.BYTES : Double.BYTES);
    ByteBuffer in = ByteBuffer.wrap(stored).order(ByteOrder.LITTLE_ENDIAN);
    double[] values = new double[stored.length / stride];
    for (int i = 0; i < values.length; i++) {
      int at = i * stride + markBytes;
      values[i] = narrow ? in.getFloat(at) : in.getDouble(at);
    }
    return values;
  }

  int[] ints() {
    long[] wide = longs();
    int[] values = new int[wide.length];
    for (int i = 0; i < values.length; i++) {
      values[i] = (int) wide[i];
    }
    return values;
  }

  long[] longs() {
    // A mark and a varint each have one byte that is not negative.
    int ends = 0;
    for (byte value : stored) {
      ends += value >= 0 ? 1 : 0;
    }
    long[] values = new long[ends / (markBytes + 1)];
    ItemReader items = new ItemReader(stored);
    for (int i = 0; items.hasNext(); i++) {
      values[i] = next(items, i);
    }
    return values;
  }

  /** The bytes from one float to the next, if they are all there and none is null. */
  private int checkedStride(int valueBytes) {
    int stride = markBytes + valueBytes;
    boolean regular = stored.length % stride == 0;
    for (int at = 0; markBytes > 0 && at < stored.length; at += stride) {
      regular &= stored[at] == 1;
    }
    if (!regular) {
      // To read them one at a time finds the fault, and names it.
      ItemReader items = new ItemReader(stored);
      for (int i = 0; items.hasNext(); i++) {
        next(items, i);
      }
    }
    return stride;
  }

  private long next(ItemReader items, int index) {
    if (items.nextIsNull(element)) {
      throw invalid(
          "element %d of \"%s\" is null in this row, which an array cannot hold: use get",
          index, list.name());
    }
    return items.integer(element);
  }
}
