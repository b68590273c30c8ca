package cistern;

import static cistern.internal.Errors.invalid;

import cistern.internal.Limits;
import java.io.Serializable;

/**
 * How one layer's rows are divided and stored.
 *
 * @param partitions how many there are; a write by range keeps only those that have rows
 * @param blockSize in bytes, or 0 for the default: 16 KiB, and more for over 84 columns
 */
public record Layout(
    Partitioner partitioner, int partitions, Compression compression, int blockSize)
    implements Serializable {
  public Layout {
    if (partitions < 1 || partitions > Limits.PARTITIONS) {
      throw invalid("there can be 1 to %d partitions, not %d", Limits.PARTITIONS, partitions);
    }
    if (blockSize != 0
        && (blockSize < Limits.MIN_BLOCK_SIZE || blockSize > Limits.MAX_BLOCK_SIZE)) {
      throw invalid("the block size must be from 256 bytes to 16 MiB, not %d bytes", blockSize);
    }
  }

  /** A layout with no compression and the default block size. */
  public static Layout of(Partitioner partitioner, int partitions) {
    return new Layout(partitioner, partitions, Compression.NONE, 0);
  }
}
