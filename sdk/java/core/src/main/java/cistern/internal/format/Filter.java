package cistern.internal.format;

import cistern.cell.Cells;
import cistern.internal.Bytes;
import cistern.internal.key.Keys;
import net.jpountz.xxhash.XXHash64;
import net.jpountz.xxhash.XXHashFactory;

/** A leaf's bloom filter of partition keys: SPEC.md, section 7.2. */
public final class Filter {
  static final int LINE_BYTES = 64;
  private static final int BITS_PER_KEY = 10;
  private static final int PROBES = 6;
  private static final long MULTIPLIER = 0x9e3779b97f4a7c15L;
  private static final XXHash64 XXH64 = XXHashFactory.safeInstance().hash64();

  private Filter() {}

  /** The hash of the key's partition key. {@code scratch} is overwritten. */
  public static long hash(Keys keys, Cells key, Bytes scratch) {
    scratch.truncate(0);
    keys.encode(key, keys.partitionKey(), scratch);
    return XXH64.hash(scratch.array(), 0, scratch.size(), 0);
  }

  static int linesFor(int keys) {
    return (BITS_PER_KEY * keys + 511) / 512;
  }

  /** Adds a filter of the first {@code count} hashes. */
  static void write(Bytes out, long[] hashes, int count) {
    int lines = linesFor(count);
    int start = out.addZeros(lines * LINE_BYTES);
    for (int i = 0; i < count; i++) {
      long hash = hashes[i];
      int line = start + lineOffset(hash, lines);
      for (int probe = 0; probe < PROBES; probe++) {
        hash *= MULTIPLIER;
        out.setBit(line, (int) (hash >>> 55));
      }
    }
  }

  static boolean mayHave(byte[] filter, int lines, long keyHash) {
    int line = lineOffset(keyHash, lines);
    long hash = keyHash;
    int all = 1;
    for (int probe = 0; probe < PROBES; probe++) {
      hash *= MULTIPLIER;
      int bit = (int) (hash >>> 55);
      all &= filter[line + (bit >>> 3)] >> (bit & 7);
    }
    return all != 0;
  }

  private static int lineOffset(long hash, int lines) {
    return (int) (((hash >>> 32) * lines) >>> 32) * LINE_BYTES;
  }
}
