package cistern.bench;

import cistern.Key;
import cistern.Store;
import cistern.read.Snapshot;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Gets rows from a mapped table. Its arguments are the table, and a file of keys. */
public final class Gets {
  private final Snapshot table;
  private final Path keyFile;
  private long[] keys = new long[0];

  private Gets(Path directory, Path keyFile) {
    table = Snapshot.open(Store.directory(directory)).select(List.of("value"));
    this.keyFile = keyFile;
  }

  public static void main(String[] args) throws IOException {
    Gets gets = new Gets(Path.of(args[0]), Path.of(args[1]));
    Commands.serve(command -> command.equals("load") ? gets.load() : gets.getAll());
  }

  private long load() throws IOException {
    ByteBuffer stored = ByteBuffer.wrap(Files.readAllBytes(keyFile));
    keys = new long[stored.remaining() / Long.BYTES];
    stored.asLongBuffer().get(keys);
    return keys.length;
  }

  /** The digest is the harness's: {@code mix} of each value's {@code ends}. */
  private long getAll() {
    long digest = 0;
    for (long key : keys) {
      byte[] value = table.get(Key.of(key)).orElseThrow().getBytes("value");
      int size = value.length;
      int ends = (value[0] & 0xff) << 16 | (value[size / 2] & 0xff) << 8 | value[size - 1] & 0xff;
      digest = 31 * digest + ((long) size << 24 | ends);
    }
    return digest;
  }
}
