package cistern.internal.format;

import static cistern.internal.Errors.corrupt;

import cistern.internal.Bytes;
import cistern.internal.Limits;
import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Compressed blocks: SPEC.md, section 8.1. */
public final class Compressor {
  private static final int HEADER_BYTES = 8;
  private static final int ZSTANDARD = 1;
  private static final int LEVEL = 3;

  private Compressor() {}

  public static boolean isCompressed(byte[] stored, int offset, int length) {
    return length >= HEADER_BYTES && stored[offset] == 0 && stored[offset + 1] == 0;
  }

  /** Replaces a block by its compressed form, if that saves an eighth. */
  static void compress(Bytes block) {
    int size = block.size();
    byte[] frame = new byte[(int) Zstd.compressBound(size)];
    int length =
        (int) Zstd.compressByteArray(frame, 0, frame.length, block.array(), 0, size, LEVEL);
    if (HEADER_BYTES + length <= size - size / 8) {
      block.truncate(0);
      block.addShort(0);
      block.addShort(ZSTANDARD);
      block.addInt(size);
      block.add(frame, 0, length);
    }
  }

  static ByteBuffer inflate(ByteBuffer stored) {
    int size = stored.getInt(4);
    if (stored.getChar(2) != ZSTANDARD || size < 0 || size > Limits.PIECE_BYTES) {
      throw corrupt("a compressed block has a bad codec or length");
    }
    byte[] block = new byte[size];
    int frame = stored.arrayOffset() + HEADER_BYTES;
    try {
      if (Zstd.decompressByteArray(
              block, 0, size, stored.array(), frame, stored.limit() - HEADER_BYTES)
          != size) {
        throw corrupt("a compressed block is not of the length that it declares");
      }
    } catch (ZstdException e) {
      throw corrupt("a compressed block does not inflate: %s", e.getMessage());
    }
    return ByteBuffer.wrap(block).order(ByteOrder.LITTLE_ENDIAN);
  }
}
