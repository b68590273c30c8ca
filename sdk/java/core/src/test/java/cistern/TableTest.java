package cistern;

import static cistern.CisternException.Reason.CLOSED;
import static cistern.CisternException.Reason.CORRUPT;
import static cistern.CisternException.Reason.INVALID;
import static cistern.CisternException.Reason.NO_TABLE;
import static cistern.CisternException.Reason.NO_VERSION;
import static cistern.CisternException.Reason.STORE;
import static cistern.Tables.APPEND;
import static cistern.Tables.DELETE;
import static cistern.Tables.REBUILD;
import static cistern.Tables.UNPOLLED;
import static cistern.Tables.assertFails;
import static cistern.Tables.cells;
import static cistern.Tables.keys;
import static cistern.Tables.name;
import static cistern.Tables.names;
import static cistern.Tables.rows;
import static cistern.Tables.write;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.internal.Threads;
import cistern.read.Query;
import cistern.read.Row;
import cistern.read.Snapshot;
import cistern.read.Table;
import cistern.read.TableOptions;
import cistern.write.Compaction;
import cistern.write.Policy;
import cistern.write.Workers;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.Function;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How a table follows its versions. */
@Timeout(120)
class TableTest {
  private static final Key KEY = Key.of(5);

  @TempDir Path directory;
  private Store writer;
  private CountingStore store;

  @BeforeEach
  void writeTheFirstVersion() {
    writer = Store.directory(directory);
    store = new CountingStore(directory);
    write(writer, REBUILD.edition("first"), names("a", 0, 1000));
  }

  @ParameterizedTest
  @CsvSource({
    "1, false, 1",
    "2, false, 30000",
    "3, false, 9000000",
    "4, true, 1",
    "5, true, 30000"
  })
  void agreesWithAModelThroughARandomHistory(int seed, boolean mapped, long cacheBytes) {
    Random random = new Random(seed);
    TreeMap<Long, String> model = new TreeMap<>(Tables.read(writer));
    try (Table table = Table.open(mapped ? writer : store, UNPOLLED.cacheBytes(cacheBytes))) {
      for (int step = 0; step < 12; step++) {
        try (Snapshot before = table.snapshot()) {
          List<Long> ids = random.longs(40, -5, 1400).boxed().toList();
          List<Key> keys = ids.stream().map(id -> Key.of(id)).toList();
          List<String> old = ids.stream().map(model::get).toList();
          change(random, model, "the row of step " + step + " is ");
          table.refresh();

          List<String> now = ids.stream().map(model::get).toList();
          List<CompletableFuture<Optional<Row>>> each = keys.stream().map(table::getAsync).toList();
          assertThat(table.getManyAsync(keys).join()).map(Tables::name).isEqualTo(now);
          assertThat(each).map(row -> name(row.join())).isEqualTo(now);
          assertThat(keys).map(key -> name(table.get(key))).isEqualTo(now);
          assertThat(table.getMany(keys)).map(Tables::name).isEqualTo(now);
          assertThat(before.getMany(keys)).map(Tables::name).isEqualTo(old);
          long from = ids.get(0);
          assertThat(rows(table.scan(Query.all().from(from).to(from + 200))))
              .map(row -> row.getString("name"))
              .isEqualTo(List.copyOf(model.subMap(from, from + 200).values()));
        }
      }
    }
  }

  private void change(Random random, TreeMap<Long, String> model, String tag) {
    Layout layout = new Layout(Partitioner.RANGE, 1, Compression.values()[random.nextInt(2)], 1024);
    long from = random.nextInt(1000);
    long to = from + 1 + random.nextInt(400);
    int choice = random.nextInt(8);
    if (choice == 0) {
      Compaction.run(writer, Policy.FULL, Workers.here(writer));
    } else if (choice < 3) {
      write(writer, DELETE, names(tag, from, to));
      model.subMap(from, to).clear();
    } else {
      WriteOptions options = WriteOptions.append(layout);
      if (choice == 3) {
        options = WriteOptions.rebuild(layout).force(true);
        model.clear();
      }
      write(writer, options, names(tag, from, to));
      for (long id = from; id < to; id++) {
        model.put(id, tag + id);
      }
    }
  }

  @Test
  void noCallMixesVersionsWhileTheyAreSwappedAndCollected() throws Exception {
    AtomicBoolean done = new AtomicBoolean();
    List<Key> keys = List.of(Key.of(0), Key.of(400), Key.of(999));
    TableOptions options = TableOptions.defaults().poll(Duration.ofMillis(5)).cacheBytes(4000);
    try (Table table = Table.open(new WatchedStore(directory), options)) {
      List<CompletableFuture<Void>> readers = new ArrayList<>();
      AtomicIntegerArray lastSeen = new AtomicIntegerArray(4);
      for (int i = 0; i < lastSeen.length(); i++) {
        int reader = i;
        boolean async = i % 2 == 0;
        Runnable read =
            () -> {
              while (!done.get()) {
                List<Optional<Row>> rows =
                    async ? table.getManyAsync(keys).join() : table.getMany(keys);
                char tag = name(rows.get(0)).charAt(0);
                assertThat(rows)
                    .map(Tables::name)
                    .containsExactly(tag + "0", tag + "400", tag + "999");
                lastSeen.set(reader, tag);
              }
            };
        readers.add(CompletableFuture.runAsync(read, work -> new Thread(work).start()));
      }
      try {
        for (char tag = 'b'; tag <= 'k'; tag++) {
          replaceAndCollect(String.valueOf(tag));
          // A call gives up at its eighth version, so no reader may fall that far behind.
          for (int i = 0; i < readers.size(); i++) {
            while (lastSeen.get(i) < tag - 3 && !readers.get(i).isDone()) {
              Thread.sleep(1);
            }
          }
        }
      } finally {
        done.set(true);
      }
      readers.forEach(CompletableFuture::join);
    }
  }

  @Test
  void pollsByItselfAndEndsItsThreadsOnClose() throws Exception {
    Set<Thread> others = Thread.getAllStackTraces().keySet();
    Table table = Table.open(store, TableOptions.defaults().poll(Duration.ofMillis(5)));
    write(writer, APPEND, names("b", 5, 6));
    while (table.commit().version() < 2) {
      Thread.sleep(1);
    }
    assertThat(name(table.getAsync(KEY).join())).isEqualTo("b5");
    Set<Thread> own = new HashSet<>(Thread.getAllStackTraces().keySet());
    own.removeAll(others);
    own.removeIf(thread -> !thread.getName().matches("cistern-(poll|fetch|callback)"));
    assertThat(own.stream().map(Thread::getName).distinct()).hasSize(3);
    assertThat(own).allMatch(Thread::isDaemon);

    table.select(List.of("id")).close();
    for (Thread thread : own) {
      thread.join(20_000);
    }
    assertThat(own).noneMatch(Thread::isAlive);
    assertThat(table.stats().cachedBytes()).isZero();
    assertFails(CLOSED, "table", () -> table.get(KEY));
    assertFails(CLOSED, "table", table::refresh);
    table.close();
  }

  @Test
  void aPollReadsThePointerAndAMoveOnlyWhatIsNew() {
    try (Table table = Table.open(store, UNPOLLED)) {
      store.takeRequests();
      table.refresh();
      assertThat(store.takeRequests()).containsExactly("open current.json");

      Commit append = write(writer, APPEND, names("b", 5, 6));
      table.refresh();
      assertThat(store.takeRequests())
          .hasSize(3)
          .filteredOn(request -> request.contains("data/"))
          .singleElement()
          .asString()
          .contains(append.writeId());
      assertThat(table.stats().swaps()).isOne();
    }
  }

  @Test
  void aFailedRefreshKeepsServing() throws IOException {
    try (Table table = Table.open(store, UNPOLLED)) {
      table.get(KEY);
      write(writer, APPEND, names("b", 5, 6));
      Path pointer = directory.resolve(Store.POINTER);
      byte[] good = Files.readAllBytes(pointer);
      long began = System.nanoTime();

      store.fails = true;
      assertFails(STORE, "is down", table::refresh);
      store.fails = false;
      Files.writeString(pointer, "{");
      assertFails(CORRUPT, "not JSON", table::refresh);
      Files.delete(pointer);
      assertFails(NO_TABLE, "no table", table::refresh);
      assertThat(name(table.get(KEY))).isEqualTo("a5");
      assertThat(table.stats().refreshFailure()).hasMessageContaining("no table");
      Duration failing = Duration.ofNanos(System.nanoTime() - began);
      assertThat(table.stats().age()).isGreaterThan(failing);

      Files.write(pointer, good);
      began = System.nanoTime();
      table.refresh();
      assertThat(name(table.get(KEY))).isEqualTo("b5");
      assertThat(table.stats().refreshFailure()).isNull();
      assertThat(table.stats().age()).isLessThan(Duration.ofNanos(System.nanoTime() - began));
    }
  }

  @Test
  void aCallThatFindsItsVersionCollectedMovesOn() throws IOException {
    List<Function<Table, Optional<Row>>> calls =
        List.of(
            table -> table.get(KEY),
            table -> table.getMany(List.of(KEY)).get(0),
            table -> table.getAsync(KEY).join(),
            table -> rows(table.scan(Query.prefix(5))).stream().findFirst());
    for (int i = 0; i < calls.size(); i++) {
      try (Table table = Table.open(store, UNPOLLED);
          Snapshot old = table.snapshot()) {
        replaceAndCollect(i + ":");
        assertThat(name(calls.get(i).apply(table))).isEqualTo(i + ":5");
        assertFails(CORRUPT, "is missing", () -> old.get(KEY));
      }
    }
    try (Table table = Table.open(store, UNPOLLED)) {
      delete(Tables.files(directory, ".cst"));
      store.takeRequests();
      assertFails(CORRUPT, "is missing", () -> table.get(KEY));
      assertThat(store.takeRequests()).hasSize(2);
      assertFails(CORRUPT, "is missing", () -> Threads.await(table.getAsync(KEY)));
    }
  }

  @Test
  void followsThePointerAndNotTheNumbers() throws IOException {
    Path pointer = directory.resolve(Store.POINTER);
    byte[] first = Files.readAllBytes(pointer);
    write(writer, REBUILD, names("b", 0, 1000));
    try (Table table = Table.open(store, UNPOLLED)) {
      assertThat(name(table.get(KEY))).isEqualTo("b5");
      Files.write(pointer, first);
      table.refresh();
      assertThat(name(table.get(KEY))).isEqualTo("a5");

      delete(Tables.files(directory, ""));
      write(writer, REBUILD, names("c", 0, 1000));
      table.refresh();
      assertThat(table.commit().version()).isOne();
      assertThat(name(table.get(KEY))).isEqualTo("c5");
    }
  }

  @Test
  void aSlowRefreshDoesNotUndoALaterOne() throws Exception {
    AtomicBoolean slow = new AtomicBoolean();
    Semaphore hasRead = new Semaphore(0);
    Semaphore mayAnswer = new Semaphore(0);
    Store late =
        new WatchedStore(directory) {
          @Override
          public InputStream open(String name) throws IOException {
            byte[] bytes = Files.readAllBytes(directory.resolve(name));
            if (slow.getAndSet(false)) {
              hasRead.release();
              mayAnswer.acquireUninterruptibly();
            }
            return new ByteArrayInputStream(bytes);
          }
        };
    try (Table table = Table.open(late, UNPOLLED)) {
      write(writer, APPEND, names("b", 5, 6));
      slow.set(true);
      Thread stale = new Thread(table::refresh);
      stale.start();
      hasRead.acquire();
      write(writer, APPEND, names("c", 5, 6));
      Thread fresh = new Thread(table::refresh);
      fresh.start();
      Tables.awaitWaiting(fresh);
      assertThat(name(table.get(KEY))).isEqualTo("a5");
      mayAnswer.release();
      stale.join();
      fresh.join();
      assertThat(name(table.get(KEY))).isEqualTo("c5");
    }
  }

  @Test
  void aSelectionIsResolvedAgainstEachVersion() {
    try (Table table = Table.open(store, UNPOLLED)) {
      assertFails(INVALID, "no column \"rank\"", () -> table.select(List.of("rank")));
      Table selected = table.select(List.of("name"));
      assertThat(selected.get(KEY).orElseThrow()).hasToString("{name=a5}");

      Column id = Column.of("id", Kind.INT64);
      Column rank = Column.of("rank", Kind.INT32);
      Schema wider =
          new Schema(List.of(id, rank, Column.of("name", Kind.STRING)), List.of("id"), 1);
      write(writer, wider, REBUILD.force(true), List.of(cells(wider, 5, 1, "b5")));
      table.refresh();
      assertThat(selected.getAsync(KEY).join().orElseThrow()).hasToString("{name=b5}");

      Schema nameless = new Schema(List.of(id, rank), List.of("id"), 1);
      write(writer, nameless, REBUILD.force(true), List.of(cells(nameless, 5, 2)));
      table.refresh();
      assertThat(selected.schema()).isEqualTo(nameless);
      assertFails(INVALID, "no column \"name\"", () -> selected.get(KEY));
      assertFails(INVALID, "no column \"name\"", selected::snapshot);
      assertThat(table.get(KEY).orElseThrow()).hasToString("{id=5, rank=2}");
    }
  }

  @Test
  void aPinnedTableStays() {
    write(writer, REBUILD, names("b", 0, 1000));
    Write staged = Write.begin(writer, Tables.NAMES, REBUILD.publish(false));
    staged.finish(List.of(Tables.part(staged, writer, 0, names("c", 0, 1000))));
    assertPinned(TableOptions.defaults().version(1), "a5");
    assertPinned(TableOptions.defaults().version("edition=first"), "a5");
    assertPinned(TableOptions.defaults().version(staged.id()), "c5");
    assertFails(NO_VERSION, "no version 9", () -> Table.open(store, UNPOLLED.version(9)));
  }

  private void assertPinned(TableOptions options, String expected) {
    try (Table table = Table.open(store, options)) {
      store.takeRequests();
      table.refresh();
      assertThat(store.takeRequests()).isEmpty();
      assertThat(name(table.getMany(keys(5, 6)).get(0))).isEqualTo(expected);
    }
  }

  @Test
  void refusesBadOptionsAndAnAbsentTable() {
    assertFails(INVALID, "cacheBytes", () -> UNPOLLED.cacheBytes(0));
    assertFails(INVALID, "fetchThreads", () -> UNPOLLED.fetchThreads(0));
    assertFails(INVALID, "waitingKeys", () -> UNPOLLED.waitingKeys(-1));
    assertFails(INVALID, "poll", () -> UNPOLLED.poll(Duration.ofSeconds(-1)));
    assertFails(INVALID, "\"latest\"", () -> Table.open(store, UNPOLLED.version("latest")));
    assertFails(NO_TABLE, "none", () -> Table.open(Store.directory(directory.resolve("none"))));
  }

  private void replaceAndCollect(String tag) throws IOException {
    List<Path> old = Tables.files(directory, ".cst");
    write(writer, REBUILD, names(tag, 0, 1000));
    delete(old);
  }

  private static void delete(List<Path> files) throws IOException {
    for (Path file : files) {
      Files.delete(file);
    }
  }
}
