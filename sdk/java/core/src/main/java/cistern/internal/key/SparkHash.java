package cistern.internal.key;

import cistern.Column;
import cistern.Kind;
import cistern.Layout;
import cistern.Partitioner;
import cistern.cell.Cells;
import cistern.internal.Utf8;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The two hashing partitioners: SPEC.md, sections 6.2 and 6.3. */
public final class SparkHash {
  private static final int SEED = 42;

  private SparkHash() {}

  /** Whether the partitioner is defined for this partition key. */
  public static boolean supports(Partitioner partitioner, Keys keys) {
    return partitioner != Partitioner.RDD_HASH
        || keys.partitionKey() == 1 && keys.column(0).kind() != Kind.BINARY;
  }

  public static int partition(Partitioner partitioner, int partitions, Keys keys, Cells key) {
    int hash =
        switch (partitioner) {
          case HASH -> sql(keys, key);
          case RDD_HASH -> rdd(keys.column(0), key);
          case RANGE -> throw new IllegalArgumentException("a range is not chosen by a hash");
        };
    return Math.floorMod(hash, partitions);
  }

  /** Under one hash, a key's two partitions agree modulo any divisor of the two counts. */
  public static int commonPeriod(Layout a, Layout b) {
    return a.partitioner() == b.partitioner() && a.partitioner() != Partitioner.RANGE
        ? BigInteger.valueOf(a.partitions()).gcd(BigInteger.valueOf(b.partitions())).intValue()
        : 1;
  }

  private static int sql(Keys keys, Cells key) {
    int hash = SEED;
    for (int i = 0; i < keys.partitionKey(); i++) {
      Kind kind = keys.column(i).kind();
      hash =
          switch (kind) {
            case STRING, BINARY -> mixString(hash, key.string(i));
            case BOOL, INT8, INT16, INT32, DATE ->
                finish(mix(hash, (int) key.integer(i)), Integer.BYTES);
            default -> {
              long bits = ownBits(kind, key.integer(i));
              yield finish(mix(mix(hash, (int) bits), (int) (bits >>> 32)), Long.BYTES);
            }
          };
    }
    return hash;
  }

  private static int rdd(Column column, Cells key) {
    return switch (column.kind()) {
      case STRING -> Utf8.decode(ByteBuffer.wrap(key.string(0))).map(String::hashCode).orElse(0);
      case BOOL -> Boolean.hashCode(key.integer(0) != 0);
      case INT8, INT16, INT32, DATE -> (int) key.integer(0);
      default -> Long.hashCode(ownBits(column.kind(), key.integer(0)));
    };
  }

  private static long ownBits(Kind kind, long stored) {
    return kind == Kind.UINT64 ? stored ^ Long.MIN_VALUE : stored;
  }

  private static int mixString(int seed, byte[] string) {
    ByteBuffer in = ByteBuffer.wrap(string).order(ByteOrder.LITTLE_ENDIAN);
    int hash = seed;
    while (in.hasRemaining()) {
      hash = mix(hash, in.remaining() >= Integer.BYTES ? in.getInt() : in.get());
    }
    return finish(hash, string.length);
  }

  private static int mix(int hash, int word) {
    int scrambled = Integer.rotateLeft(word * 0xcc9e2d51, 15) * 0x1b873593;
    return Integer.rotateLeft(hash ^ scrambled, 13) * 5 + 0xe6546b64;
  }

  private static int finish(int hash, int size) {
    int h = hash ^ size;
    h = (h ^ (h >>> 16)) * 0x85ebca6b;
    h = (h ^ (h >>> 13)) * 0xc2b2ae35;
    return h ^ (h >>> 16);
  }
}
