package cistern.bench;

import cistern.Key;
import cistern.Store;
import cistern.read.Snapshot;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** Gets rows from a mapped table. Its arguments are a file of keys, and the table. */
public final class Gets {
  private Gets() {}

  public static void main(String[] args) throws IOException {
    Work work = new Work(args[0]);
    Snapshot table = Snapshot.open(Store.directory(Path.of(args[1]))).select(List.of("value"));
    Commands.serve(command -> command.equals("load") ? work.load() : getAll(table, work.keys));
  }

  private static long getAll(Snapshot table, long[] keys) {
    long digest = 0;
    for (long key : keys) {
      digest = Work.mix(digest, table.get(Key.of(key)).orElseThrow().getBytes("value"));
    }
    return digest;
  }
}
