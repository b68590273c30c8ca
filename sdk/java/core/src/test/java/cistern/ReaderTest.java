package cistern;

import static cistern.CisternException.Reason.CLOSED;
import static cistern.CisternException.Reason.INVALID;
import static cistern.Tables.APPEND;
import static cistern.Tables.REBUILD;
import static cistern.Tables.assertFails;
import static cistern.Tables.cells;
import static cistern.Tables.names;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.cell.Cells;
import cistern.read.Query;
import cistern.read.Row;
import cistern.read.Snapshot;
import cistern.read.Split;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a reader asks of its store, and gives its caller. */
class ReaderTest {
  @TempDir private Path directory;
  private final Queue<String> requests = new ConcurrentLinkedQueue<>();

  private Store counted() {
    return new WatchedStore(directory) {
      @Override
      void before(String operation, String name) {
        requests.add(name);
      }
    };
  }

  private int requestsOf(Runnable read) {
    requests.clear();
    read.run();
    return requests.size();
  }

  @Test
  void aGetReadsOnlyWhatItLacks() {
    List<Cells> even =
        LongStream.range(0, 5000).mapToObj(i -> cells(Tables.NAMES, 2 * i, "n" + i)).toList();
    Tables.write(Store.directory(directory), REBUILD, even);
    Snapshot snapshot = Snapshot.open(counted());
    assertThat(requests).hasSize(3);
    assertThat(requestsOf(() -> snapshot.get(Key.of(0)))).isEqualTo(2);
    assertThat(requestsOf(() -> snapshot.get(Key.of(9000)))).isEqualTo(2);
    assertThat(requestsOf(() -> snapshot.get(Key.of(2)))).isOne();
    assertThat(requestsOf(() -> Tables.rows(snapshot.scan(Query.all())))).isLessThan(40);
    assertThat(
            requestsOf(
                () -> IntStream.range(0, 5000).forEach(i -> snapshot.get(Key.of(2 * i + 1)))))
        .isLessThan(100);
  }

  @Test
  void aBatchAsksForEachPieceOnceAndForAllOfALevelTogether() {
    for (int layer = 0; layer < 8; layer++) {
      Tables.write(Store.directory(directory), APPEND, names("n", 10 * layer, 10 * layer + 10));
    }
    CyclicBarrier level = new CyclicBarrier(8);
    Store store =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) throws IOException {
            try {
              if (name.startsWith("data/")) {
                requests.add(name);
                level.await(60, TimeUnit.SECONDS);
              }
            } catch (Exception e) {
              throw new IOException(e);
            }
          }
        };
    assertThat(Snapshot.open(store).getMany(IntStream.range(0, 80).mapToObj(Key::of).toList()))
        .hasSize(80)
        .allMatch(Optional::isPresent);
    assertThat(requests).as("a range index, leaf and block in each layer").hasSize(24);
  }

  @Test
  void aWindowSkipsTheOtherMonths() {
    Schema trips =
        new Schema(
            List.of(Column.of("edge", Kind.INT64), Column.of("day", Kind.INT32)),
            List.of("edge", "day"),
            1);
    for (int month = 0; month < 4; month++) {
      int first = 30 * month;
      List<Cells> rows =
          IntStream.range(0, 300).mapToObj(i -> cells(trips, i / 30, first + i % 30)).toList();
      Tables.write(Store.directory(directory), trips, APPEND, rows);
    }
    for (Query query :
        List.of(Query.prefix(4).from(30).to(60), Query.all().between("day", 31, 33))) {
      Snapshot snapshot = Snapshot.open(counted());
      requests.clear();
      assertThat(Tables.rows(snapshot.scan(query))).hasSize(30);
      assertThat(requests.stream().distinct()).hasSize(1);
    }
  }

  @Test
  void oneLargeFileIsSplitEvenlyAndReadAboutOnce() {
    Store store = Store.directory(directory);
    Tables.write(store, REBUILD, names("a long enough name ", 0, 100_000));
    Snapshot snapshot = Snapshot.open(store);
    List<Split> splits = snapshot.splits(List.of(Query.all()), snapshot.bytes() / 4);
    assertThat(splits).hasSizeBetween(4, 5);
    assertThat(splits).allMatch(split -> Tables.rows(split.open(store)).size() < 30_000);
    assertThat(splits.stream().mapToLong(Split::bytes).sum()).isLessThan(snapshot.bytes() * 3 / 2);
    assertThat(snapshot.splits(List.of(Query.prefix(7)), 1000)).hasSize(1);
  }

  @Test
  void openingStartsOverIfItsVersionIsCollectedMeanwhile() {
    Tables.write(Store.directory(directory), REBUILD, names("old", 0, 1));
    AtomicBoolean collected = new AtomicBoolean();
    Store store =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) throws IOException {
            if (name.endsWith(".index") && !collected.getAndSet(true)) {
              Tables.write(inner, REBUILD, names("new", 0, 1));
              Files.delete(directory.resolve(name));
            }
          }
        };
    assertThat(Tables.read(store)).containsValue("new0");
  }

  @Test
  void manyThreadsShareASnapshotUntilItIsClosed() throws Exception {
    Store store = Store.directory(directory);
    Tables.write(store, REBUILD.fileSize(20_000), names("a", 0, 20_000));
    Tables.write(store, APPEND, names("b", 0, 10_000));
    Snapshot snapshot = Snapshot.open(store);
    ExecutorService threads = Executors.newFixedThreadPool(8);
    List<Future<?>> readers = new ArrayList<>();
    for (int seed = 0; seed < 8; seed++) {
      IntStream ids = new Random(seed).ints(5000, 0, 20_000);
      readers.add(
          threads.submit(
              () ->
                  ids.forEach(
                      id ->
                          assertThat(snapshot.get(Key.of(id)).orElseThrow().getString("name"))
                              .isEqualTo((id < 10_000 ? "b" : "a") + id))));
    }
    for (Future<?> reader : readers) {
      reader.get();
    }
    threads.shutdown();
    snapshot.select(List.of()).close();
    assertFails(CLOSED, "closed", () -> snapshot.get(Key.of(1)));
  }

  @Test
  void timesAndDecimalsHaveGettersOfTheirOwn() {
    Schema schema =
        new Schema(
            List.of(
                Column.of("day", Kind.DATE),
                Column.of("at", Kind.TIMESTAMP),
                Column.of("clock", Kind.TIMESTAMP_NTZ),
                Column.decimal("toll", 5, 2)),
            List.of("day"),
            1);
    LocalDate day = LocalDate.of(2026, 5, 1);
    Store store = Store.directory(directory);
    Tables.write(
        store,
        schema,
        REBUILD,
        List.of(cells(schema, day, Instant.EPOCH, day.atTime(9, 30), new BigDecimal("1.5"))));
    Row row = Snapshot.open(store).get(Key.of(day)).orElseThrow();
    assertThat(row.getDate("day")).isEqualTo(day);
    assertThat(row.getInstant("at")).isEqualTo(Instant.EPOCH);
    assertThat(row.getLocalDateTime("clock")).isEqualTo(day.atTime(9, 30));
    assertThat(row.getDecimal("toll")).isEqualTo("1.50");
    assertFails(INVALID, "cannot be read as Instant", () -> row.getInstant("clock"));
  }

  @Test
  void aWrongKeyOrGetterIsAnErrorAndNotAnAnswer() {
    Schema schema =
        new Schema(
            List.of(
                Column.of("id", Kind.INT16),
                Column.of("secs", Kind.FLOAT32),
                Column.of("big", Kind.INT64)),
            List.of("id"),
            1);
    Store store = Store.directory(directory);
    Tables.write(store, schema, REBUILD, List.of(cells(schema, 1, 0.5f, null)));
    Snapshot snapshot = Snapshot.open(store);
    assertFails(INVALID, "cannot hold 65537", () -> snapshot.get(Key.of(65_537)));
    assertFails(INVALID, "java.lang.String", () -> snapshot.get(Key.of("1")));
    assertFails(INVALID, "the key is [id", () -> snapshot.get(Key.of(1, 2)));
    assertFails(
        INVALID, "not a column of the key", () -> snapshot.scan(Query.all().between("big", 1, 2)));
    assertFails(INVALID, "no column \"Secs\"", () -> snapshot.select(List.of("Secs")));

    Row row = snapshot.get(Key.of(1L)).orElseThrow();
    assertThat(row.getLong("id")).isOne();
    assertThat(row.getDouble("secs")).isEqualTo(0.5);
    assertThat(row.isNull("big")).isTrue();
    assertFails(INVALID, "is null", () -> row.getLong("big"));
    assertFails(INVALID, "cannot be read as int", () -> row.getInt("big"));
    assertFails(INVALID, "cannot be read as String", () -> row.getString("secs"));
    assertThat(snapshot.select(List.of("secs")).get(Key.of(1)).orElseThrow())
        .hasToString("{secs=0.5}");
  }
}
