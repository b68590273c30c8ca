package cistern.cell;

import static cistern.internal.Errors.invalid;

import cistern.Column;
import cistern.internal.Bytes;
import cistern.internal.Domain;

/**
 * Makes the string that stores a nested value: add an item for each element of a list, for each
 * field of a struct in order, or for each key and then its value of a map.
 */
public final class ItemWriter {
  private final Bytes out = new Bytes();

  public ItemWriter() {}

  public void addNull(Column field) {
    if (!field.nullable()) {
      throw invalid("the field \"%s\" is null, and is not nullable", field.name());
    }
    out.addByte(0);
  }

  public void addInteger(Column field, long value) {
    Domain.check(field, value);
    markPresent(field);
    switch (field.kind()) {
      case FLOAT32 -> out.addInt((int) value);
      case FLOAT64 -> out.addLong(value);
      default -> addVarint((value << 1) ^ (value >> 63));
    }
  }

  /** Copies the value. */
  public void addString(Column field, byte[] value) {
    if (!Domain.has(field, value)) {
      throw invalid("the field \"%s\" has a value that is not of its type", field);
    }
    markPresent(field);
    addVarint(value.length);
    out.add(value);
  }

  public byte[] toBytes() {
    return out.toArray();
  }

  private void markPresent(Column field) {
    if (field.nullable()) {
      out.addByte(1);
    }
  }

  private void addVarint(long value) {
    long rest = value;
    for (; (rest & ~0x7fL) != 0; rest >>>= 7) {
      out.addByte((int) rest | 0x80);
    }
    out.addByte((int) rest);
  }
}
