package cistern;

import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import cistern.CisternException.Reason;
import cistern.cell.Cells;
import cistern.cell.Values;
import cistern.read.Query;
import cistern.read.Row;
import cistern.read.Scan;
import cistern.read.Snapshot;
import cistern.read.TableOptions;
import cistern.write.Part;
import cistern.write.PartitionWriter;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.jspecify.annotations.Nullable;

/** Writes and reads small tables. Most are of an {@code id} and a {@code name}. */
final class Tables {
  static final Schema NAMES =
      new Schema(
          List.of(Column.of("id", Kind.INT64), Column.of("name", Kind.STRING)), List.of("id"), 1);
  static final Layout SMALL_BLOCKS = new Layout(Partitioner.RANGE, 1, Compression.NONE, 256);
  static final WriteOptions REBUILD = WriteOptions.rebuild(SMALL_BLOCKS);
  static final WriteOptions APPEND = WriteOptions.append(SMALL_BLOCKS);
  static final WriteOptions DELETE = WriteOptions.delete(SMALL_BLOCKS);
  static final TableOptions UNPOLLED = TableOptions.defaults().poll(Duration.ZERO);

  private Tables() {}

  static Cells cells(Schema schema, Object... values) {
    Cells cells = new Cells(values.length);
    for (int i = 0; i < values.length; i++) {
      Values.set(cells, i, schema.columns().get(i), values[i]);
    }
    return cells;
  }

  static Part part(Write write, Store store, int partition, List<Cells> rows) {
    try (PartitionWriter writer = write.plan().open(store, partition)) {
      rows.forEach(writer::add);
      return writer.finish();
    }
  }

  /** Rows with ids from {@code from} up to {@code to}, each named by the tag and its id. */
  static List<Cells> names(String tag, long from, long to) {
    return LongStream.range(from, to).mapToObj(id -> cells(NAMES, id, tag + id)).toList();
  }

  static List<Key> keys(long from, long to) {
    return LongStream.range(from, to).mapToObj(id -> Key.of(id)).toList();
  }

  static @Nullable String name(Optional<Row> row) {
    return row.map(found -> found.getString("name")).orElse(null);
  }

  static Commit write(Store store, WriteOptions options, List<Cells> rows) {
    return write(store, NAMES, options, rows);
  }

  static Commit write(Store store, Schema schema, WriteOptions options, List<Cells> rows) {
    Write write = Write.begin(store, schema, options);
    return write.finish(List.of(part(write, store, 0, rows))).orElseThrow();
  }

  static Map<Long, String> read(Store store) {
    Map<Long, String> names = new TreeMap<>();
    try (Snapshot snapshot = Snapshot.open(store)) {
      rows(snapshot.scan(Query.all()))
          .forEach(row -> names.put(row.getLong("id"), row.getString("name")));
    }
    return names;
  }

  static List<Row> rows(Scan scan) {
    try (scan) {
      List<Row> rows = new ArrayList<>();
      scan.forEach(rows::add);
      return rows;
    }
  }

  static List<Path> files(Path directory, String suffix) {
    try (Stream<Path> all = Files.walk(directory)) {
      return all.filter(Files::isRegularFile)
          .filter(path -> path.toString().endsWith(suffix))
          .sorted()
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Each thing that the guards saw in a rebuild. */
  static List<String> faultsIn(CisternException refusal) {
    return List.of(
        refusal.getMessage().replaceAll(".*is refused: |\\. If that is meant.*", "").split("; "));
  }

  /** Returns once the thread waits for another, or has ended. */
  static void awaitWaiting(Thread thread) throws InterruptedException {
    while (thread.isAlive() && thread.getState() != Thread.State.WAITING) {
      Thread.sleep(1);
    }
  }

  static void assertFails(Reason reason, String inMessage, ThrowingCallable call) {
    assertThatExceptionOfType(CisternException.class)
        .isThrownBy(call)
        .withMessageContaining(inMessage)
        .extracting(CisternException::reason)
        .isEqualTo(reason);
  }
}
