package cistern;

import java.util.Arrays;

/**
 * A value for each column of a table's key, in the key's order. Any of Java's integer types will do
 * for an integer column that can hold the value; {@link cistern.cell.Values} lists the others.
 */
public final class Key {
  private final Object[] values;

  private Key(Object[] values) {
    this.values = values;
  }

  /** Keeps any {@code byte[]} among the values, which must not change afterwards. */
  public static Key of(Object... values) {
    return new Key(values.clone());
  }

  public int size() {
    return values.length;
  }

  public Object get(int position) {
    return values[position];
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Key key && Arrays.deepEquals(values, key.values);
  }

  @Override
  public int hashCode() {
    return Arrays.deepHashCode(values);
  }

  @Override
  public String toString() {
    return Arrays.deepToString(values);
  }
}
