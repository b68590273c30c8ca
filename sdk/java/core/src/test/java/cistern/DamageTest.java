package cistern;

import static cistern.CisternException.Reason.CLOSED;
import static cistern.CisternException.Reason.CORRUPT;
import static cistern.CisternException.Reason.UNSUPPORTED;
import static cistern.Tables.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.read.Query;
import cistern.read.Row;
import cistern.read.Snapshot;
import cistern.write.WriteOptions;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Damage gives an error or the right row: never another, and never "not found". */
class DamageTest {
  @TempDir private Path directory;

  @Test
  void aFlipOfAnyByte() throws IOException {
    Store store = Store.directory(directory);
    Tables.write(store, Tables.REBUILD, Tables.names("n", 0, 60));
    Tables.write(store, Tables.DELETE, Tables.names("n", 10, 20));
    Map<Long, String> rows = Tables.read(store);
    int flips = 0;
    int refused = 0;
    for (Path file : Tables.files(directory, "")) {
      try (RandomAccessFile bytes = new RandomAccessFile(file.toFile(), "rw")) {
        for (int at = 0; at < bytes.length(); at++, flips++) {
          flip(bytes, at);
          try {
            Snapshot snapshot = Snapshot.open(store);
            for (long id = 0; id < 62; id++) {
              assertThat(snapshot.get(Key.of(id)).map(row -> row.getString("name")).orElse(null))
                  .isEqualTo(rows.get(id));
            }
            assertThat(Tables.read(store)).isEqualTo(rows);
          } catch (CisternException e) {
            assertThat(e.reason()).isIn(CORRUPT, UNSUPPORTED);
            assertThat(e).hasMessageContaining(directory.toString());
            refused++;
          }
          flip(bytes, at);
        }
      }
    }
    assertThat(refused)
        .as("all but padding, footers and the old manifest")
        .isGreaterThan(flips / 2);
  }

  private static void flip(RandomAccessFile bytes, int at) throws IOException {
    bytes.seek(at);
    int flipped = bytes.read() ^ 1 << (at % 8);
    bytes.seek(at);
    bytes.write(flipped);
  }

  @ParameterizedTest
  @ValueSource(strings = {".cst", ".index", ".manifest"})
  void aMissingObject(String suffix) throws IOException {
    Store store = Store.directory(directory);
    Tables.write(store, Tables.REBUILD, Tables.names("n", 0, 5));
    Files.delete(Tables.files(directory, suffix).get(0));
    assertFails(CORRUPT, suffix + " is missing", () -> Snapshot.open(store).get(Key.of(1)));
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 5000, -100})
  void aFileThatIsCutWhileItIsMapped(int length) throws Exception {
    Store store = Store.directory(directory);
    Tables.write(
        store, WriteOptions.rebuild(Layout.of(Partitioner.RANGE, 1)), Tables.names("n", 0, 20_000));
    Snapshot snapshot = Snapshot.open(store);
    // Often enough for the JVM to compile the read, since it reports a fault there differently.
    for (long id = 0; id < 200_000; id++) {
      assertThat(snapshot.get(Key.of(id % 20_000)).isPresent()).isTrue();
    }
    try (RandomAccessFile file =
        new RandomAccessFile(Tables.files(directory, ".cst").get(0).toFile(), "rw")) {
      file.setLength(Math.floorMod(length, file.length()));
    }
    for (long id = 0; id < 20_000; id += 397) {
      Key key = Key.of(id);
      assertNoAnswer(() -> snapshot.get(key));
    }
    assertNoAnswer(() -> snapshot.getMany(LongStream.range(0, 20_000).mapToObj(Key::of).toList()));
    if (length >= 0) {
      assertNoAnswer(() -> Tables.rows(snapshot.scan(Query.all())));
    }
    assertFails(CORRUPT, "too short", () -> Snapshot.open(store).get(Key.of(1)));
  }

  /** The JVM reports a fault some time after it, so each read has a thread to itself. */
  private static void assertNoAnswer(Supplier<Object> read) throws InterruptedException {
    AtomicReference<Object> outcome = new AtomicReference<>();
    Thread thread = new Thread(() -> outcome.set(read.get()));
    thread.setUncaughtExceptionHandler((self, failure) -> outcome.compareAndSet(null, failure));
    thread.start();
    thread.join();
    assertThat(outcome.get()).isInstanceOfAny(CisternException.class, InternalError.class);
  }

  @Test
  void aScanThatHasFailedNeverSeemsToEnd() throws IOException {
    Store store = new WatchedStore(directory);
    Tables.write(store, Tables.REBUILD.fileSize(1), Tables.names("n", 0, 100));
    Iterator<Row> rows = Snapshot.open(store).scan(Query.all()).iterator();
    assertThat(rows.next().getLong("id")).isZero();
    for (Path file : Tables.files(directory, ".cst")) {
      Files.delete(file);
    }
    assertFails(CORRUPT, "is missing", () -> rows.forEachRemaining(row -> {}));
    assertFails(CLOSED, "failed", rows::hasNext);
  }
}
