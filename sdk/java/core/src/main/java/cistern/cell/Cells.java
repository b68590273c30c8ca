package cistern.cell;

import java.io.Serializable;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A row as the format stores it (SPEC.md, section 2.1): in each position an integer, a string of
 * bytes, or null. Every position starts as the integer 0. It is not safe to change while another
 * thread reads it.
 */
public final class Cells implements Serializable {
  private static final long serialVersionUID = 1;

  private final long[] integers;

  // A row of integers with no nulls is common, and needs neither of these.
  private byte @Nullable [] @Nullable [] strings;
  private boolean @Nullable [] nulls;

  public Cells(int size) {
    this(new long[size]);
  }

  /** Starts with these integers. It keeps the array, and does not copy it. */
  public Cells(long[] integers) {
    this.integers = integers;
  }

  public int size() {
    return integers.length;
  }

  public boolean isNull(int position) {
    return nulls != null && nulls[position];
  }

  public long integer(int position) {
    return integers[position];
  }

  /** The array that was set, and not a copy of it. */
  public byte[] string(int position) {
    return Objects.requireNonNull(strings == null ? null : strings[position], "not a string");
  }

  public void setNull(int position) {
    if (nulls == null) {
      nulls = new boolean[integers.length];
    }
    nulls[position] = true;
  }

  public void setInteger(int position, long value) {
    integers[position] = value;
    clearNull(position);
  }

  /** Keeps the array, and does not copy it. */
  public void setString(int position, byte[] value) {
    if (strings == null) {
      strings = new byte[integers.length][];
    }
    strings[position] = value;
    clearNull(position);
  }

  /** New cells with the same values, which share the strings' arrays. */
  public Cells copy() {
    Cells copy = new Cells(integers.clone());
    copy.strings = strings == null ? null : strings.clone();
    copy.nulls = nulls == null ? null : nulls.clone();
    return copy;
  }

  private void clearNull(int position) {
    if (nulls != null) {
      nulls[position] = false;
    }
  }
}
