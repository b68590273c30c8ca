package cistern.spark;

import static cistern.CisternException.Reason.DUPLICATE_KEY;

import cistern.Column;
import cistern.Key;
import cistern.Schema;
import cistern.Store;
import cistern.cell.Cells;
import cistern.cell.Values;
import cistern.internal.Errors;
import cistern.read.Row;
import cistern.read.Snapshot;
import cistern.write.Duplicates;
import cistern.write.PartitionWriter;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * The keys of one version of a table, which a stream's batch must not repeat. A newer layer always
 * wins, so to keep the first row of a key, or to refuse a second, the key must be looked up.
 */
record EarlierKeys(long version, Duplicates duplicates) implements Serializable {
  private static final int ROWS_AT_ONCE = 16_384;
  private static final int BYTES_AT_ONCE = 8 << 20;

  Sieve before(PartitionWriter writer, Store store, Schema schema) {
    return new Sieve(
        Snapshot.open(store, String.valueOf(version)).select(schema.key()), schema, writer);
  }

  /**
   * Passes on the rows whose keys are new. They come sorted, so those looked up together share
   * blocks.
   */
  final class Sieve {
    private final Snapshot table;
    private final List<Column> columns;
    private final int[] key;
    private final PartitionWriter writer;
    private final List<Cells> waiting = new ArrayList<>();
    private long bytes;

    private Sieve(Snapshot table, Schema schema, PartitionWriter writer) {
      this.table = table;
      this.writer = writer;
      columns = schema.columns();
      key = schema.keyColumns().stream().mapToInt(columns::indexOf).toArray();
    }

    /** Keeps the row's arrays until it is passed on. */
    void add(Cells row) {
      waiting.add(row.copy());
      for (int i = 0; i < row.size(); i++) {
        bytes +=
            row.isNull(i) || columns.get(i).storedAsInteger() ? Long.BYTES : row.string(i).length;
      }
      if (waiting.size() == ROWS_AT_ONCE || bytes >= BYTES_AT_ONCE) {
        flush();
      }
    }

    void flush() {
      List<Optional<Row>> found = table.getMany(waiting.stream().map(this::keyOf).toList());
      for (int i = 0; i < waiting.size(); i++) {
        if (found.get(i).isEmpty()) {
          writer.add(waiting.get(i));
        } else if (duplicates == Duplicates.FAIL) {
          throw Errors.of(
              DUPLICATE_KEY,
              "the key %s is in the table already: to go on, set onDuplicate to first or last",
              found.get(i).get());
        }
      }
      waiting.clear();
      bytes = 0;
    }

    /** Text stays as bytes, since it need not be UTF-8. */
    private Key keyOf(Cells row) {
      return Key.of(
          Arrays.stream(key)
              .mapToObj(
                  i ->
                      columns.get(i).storedAsInteger()
                          ? Values.get(row, i, columns.get(i))
                          : row.string(i))
              .toArray());
    }
  }
}
