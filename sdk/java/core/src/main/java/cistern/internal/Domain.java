package cistern.internal;

import cistern.Column;
import cistern.Kind;
import java.math.BigInteger;
import java.util.stream.IntStream;

/** The stored integers, from {@code least} to {@code greatest}, that are values of a type. */
public record Domain(long least, long greatest) {
  private static final Domain ANY = new Domain(Long.MIN_VALUE, Long.MAX_VALUE);
  private static final int WIDE_DECIMAL_BYTES = 16;
  private static final BigInteger[] POWERS_OF_TEN =
      IntStream.rangeClosed(0, 38).mapToObj(BigInteger.TEN::pow).toArray(BigInteger[]::new);

  public static Domain of(Column column) {
    return switch (column.kind()) {
      case BOOL -> new Domain(0, 1);
      case INT8 -> new Domain(Byte.MIN_VALUE, Byte.MAX_VALUE);
      case INT16 -> new Domain(Short.MIN_VALUE, Short.MAX_VALUE);
      case INT32, DATE -> new Domain(Integer.MIN_VALUE, Integer.MAX_VALUE);
      case FLOAT32 -> new Domain(0, 0xffff_ffffL);
      case DECIMAL -> {
        long bound = POWERS_OF_TEN[column.precision()].longValue();
        yield new Domain(1 - bound, bound - 1);
      }
      default -> ANY;
    };
  }

  public boolean has(long value) {
    return least <= value && value <= greatest;
  }

  public boolean hasEveryInteger() {
    return least == Long.MIN_VALUE && greatest == Long.MAX_VALUE;
  }

  /** Whether a stored string is of the column's type. Nested items are checked as they are read. */
  public static boolean has(Column column, byte[] value) {
    return column.kind() != Kind.DECIMAL
        || value.length == WIDE_DECIMAL_BYTES && hasDigits(column, fromWideDecimal(value));
  }

  public static void check(Column column, long value) {
    if (!of(column).has(value)) {
      throw Errors.invalid(
          "\"%s\" is %s, and cannot store %d", column.name(), column.typeName(), value);
    }
  }

  public static boolean hasDigits(Column decimal, BigInteger unscaled) {
    return unscaled.abs().compareTo(POWERS_OF_TEN[decimal.precision()]) < 0;
  }

  public static byte[] toWideDecimal(BigInteger unscaled) {
    byte[] bigEndian = unscaled.toByteArray();
    byte[] stored = new byte[WIDE_DECIMAL_BYTES];
    for (int i = 0; i < stored.length; i++) {
      stored[i] =
          i < bigEndian.length ? bigEndian[bigEndian.length - 1 - i] : (byte) (bigEndian[0] >> 7);
    }
    return stored;
  }

  public static BigInteger fromWideDecimal(byte[] stored) {
    byte[] bigEndian = new byte[WIDE_DECIMAL_BYTES];
    for (int i = 0; i < bigEndian.length; i++) {
      bigEndian[i] = stored[WIDE_DECIMAL_BYTES - 1 - i];
    }
    return new BigInteger(bigEndian);
  }
}
