package cistern.bench;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/** A round's keys, which the Go harness leaves in a file, and its way to digest their rows. */
final class Work {
  long[] keys = new long[0];
  private final Path keyFile;

  Work(String keyFile) {
    this.keyFile = Path.of(keyFile);
  }

  long load() throws IOException {
    ByteBuffer stored = ByteBuffer.wrap(Files.readAllBytes(keyFile));
    keys = new long[stored.remaining() / Long.BYTES];
    stored.asLongBuffer().get(keys);
    return keys.length;
  }

  /** The harness's {@code mix} of a value's {@code ends}. */
  static long mix(long digest, byte[] value) {
    int size = value.length;
    int ends = (value[0] & 0xff) << 16 | (value[size / 2] & 0xff) << 8 | value[size - 1] & 0xff;
    return 31 * digest + ((long) size << 24 | ends);
  }
}
