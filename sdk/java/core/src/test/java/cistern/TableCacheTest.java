package cistern;

import static cistern.CisternException.Reason.CORRUPT;
import static cistern.CisternException.Reason.STORE;
import static cistern.Tables.APPEND;
import static cistern.Tables.REBUILD;
import static cistern.Tables.UNPOLLED;
import static cistern.Tables.assertFails;
import static cistern.Tables.keys;
import static cistern.Tables.name;
import static cistern.Tables.names;
import static cistern.Tables.rows;
import static cistern.Tables.write;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.read.Query;
import cistern.read.Row;
import cistern.read.Snapshot;
import cistern.read.Table;
import cistern.read.TableStats;
import cistern.write.WriteOptions;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a table keeps, and what it lets go. */
@Timeout(120)
class TableCacheTest {
  private static final Key KEY = Key.of(5);
  private static final String LONG_TAG = "a name that is long, and compresses well ".repeat(4);

  @TempDir Path directory;
  private Store writer;
  private CountingStore store;

  @BeforeEach
  void openStores() {
    writer = Store.directory(directory);
    store = new CountingStore(directory);
  }

  @Test
  void aHotKeyCostsOneReadOfItsBlockEvenAcrossAppends() {
    write(writer, REBUILD, names("a", 0, 1000));
    try (Table table = Table.open(store, UNPOLLED)) {
      store.takeRequests();
      for (int i = 0; i < 100; i++) {
        table.get(KEY);
      }
      assertThat(store.takeRequests()).as("a leaf and a block").hasSize(2);
      TableStats stats = table.stats();
      assertThat(List.of(stats.hits(), stats.misses(), stats.fetches()))
          .containsExactly(99L, 1L, 2L);
      assertThat(stats.fetchedBytes()).isBetween(256L, stats.cachedBytes());

      write(writer, APPEND, names("b", 900, 910));
      table.refresh();
      store.takeRequests();
      try (Snapshot snapshot = table.select(List.of("name")).snapshot()) {
        assertThat(name(snapshot.get(KEY))).isEqualTo("a5");
      }
      assertThat(table.getAsync(KEY)).isCompleted();
      assertThat(store.takeRequests()).isEmpty();
    }
  }

  @Test
  void aDroppedLayerGivesBackItsRoomOnceNoSnapshotHasIt() {
    write(writer, REBUILD, names("a", 0, 1000));
    try (Table table = Table.open(store, UNPOLLED)) {
      long empty = table.stats().cachedBytes();
      table.getMany(keys(0, 1000));
      long full = table.stats().cachedBytes();
      Snapshot old = table.snapshot();
      Snapshot closedTwice = table.snapshot();
      closedTwice.close();
      closedTwice.close();

      write(writer, REBUILD, names("b", 0, 1000));
      table.refresh();
      store.takeRequests();
      assertThat(name(old.get(KEY))).isEqualTo("a5");
      assertThat(store.takeRequests()).isEmpty();
      assertThat(table.stats().cachedBytes()).isEqualTo(full + empty);
      old.close();
      assertThat(table.stats().cachedBytes()).isEqualTo(empty);
    }
  }

  @Test
  void neitherAFailureNorDamageIsKept() {
    write(writer, REBUILD, names("a", 0, 1000));
    try (Table table = Table.open(store, UNPOLLED)) {
      // The first key needs the leaf, and the second only a block.
      for (int id : List.of(5, 900)) {
        store.fails = true;
        assertFails(STORE, "is down", () -> table.get(Key.of(id)));
        store.fails = false;
        store.damages = true;
        assertFails(CORRUPT, "checksum", () -> table.getMany(keys(id, id + 1)));
        store.damages = false;
        assertThat(name(table.get(Key.of(id)))).isEqualTo("a" + id);
      }
    }
  }

  @Test
  void shortScansShareTheirReadsAndTheCache() throws Exception {
    Layout oneLeaf = new Layout(Partitioner.RANGE, 1, Compression.NONE, 2048);
    write(writer, WriteOptions.rebuild(oneLeaf), names("a", 0, 2000));
    try (Table table = Table.open(store, UNPOLLED)) {
      table.get(KEY);
      store.takeRequests();
      store.stall();
      Query query = Query.all().from(1000).to(2000).reverse();
      List<Thread> scanners =
          Stream.generate(() -> new Thread(() -> rows(table.scan(query)))).limit(4).toList();
      for (Thread scanner : scanners) {
        scanner.start();
        Tables.awaitWaiting(scanner);
      }
      store.resume();
      for (Thread scanner : scanners) {
        scanner.join();
      }
      assertThat(rows(table.scan(query))).hasSize(1000);
      assertThat(name(table.get(Key.of(1600)))).isEqualTo("a1600");
      assertThat(store.takeRequests()).hasSize(1);
    }
  }

  @Test
  void aLongScanLeavesHotKeysCached() {
    write(writer, REBUILD, names(LONG_TAG, 0, 20_000));
    try (Table table = Table.open(store, UNPOLLED.cacheBytes(2 << 20))) {
      List<Key> hot = keys(5000, 5050);
      table.getMany(hot);
      assertThat(rows(table.scan(Query.all()))).hasSize(20_000);
      assertThat(table.stats().cachedBytes()).isLessThan(3 << 19);
      store.takeRequests();
      table.getMany(hot);
      assertThat(store.takeRequests()).isEmpty();
    }
  }

  @Test
  void aRowLargerThanTheBudgetIsServedAndLeavesHotKeysCached() {
    String large = "x".repeat(2 << 20);
    write(writer, REBUILD, names("a", 0, 1000));
    write(writer, APPEND, names(large, 2000, 2001));
    try (Table table = Table.open(store, UNPOLLED.cacheBytes(1 << 20))) {
      table.getMany(keys(0, 1000));
      for (int i = 0; i < 3; i++) {
        assertThat(name(table.getAsync(Key.of(2000)).join())).isEqualTo(large + 2000);
      }
      assertThat(table.getManyAsync(keys(0, 1000))).isCompleted();
    }
  }

  @Test
  void toChangeARowLeavesTheCacheAsItWas() {
    write(writer, REBUILD, names("a", 0, 1000));
    try (Table table = Table.open(store, UNPOLLED)) {
      for (int i = 0; i < 3; i++) {
        Row row = table.get(KEY).orElseThrow();
        assertThat(row).hasToString("{id=5, name=a5}");
        row.getBytes("name")[0] = 'z';
        row.cells().setInteger(0, 6);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"NONE, false", "ZSTD, true"})
  void aMappedTableKeepsOnlyTheBlocksThatItInflates(Compression compression, boolean kept) {
    Layout layout = new Layout(Partitioner.RANGE, 1, compression, 16_384);
    write(writer, WriteOptions.rebuild(layout), names(LONG_TAG, 0, 1000));
    try (Table table = Table.open(writer, UNPOLLED)) {
      table.getMany(keys(0, 1000));
      assertThat(table.getManyAsync(keys(0, 1000))).isCompleted();
      assertThat(table.stats().cachedBytes() > 1000L * LONG_TAG.length()).isEqualTo(kept);
      assertThat(table.stats().fetches()).isZero();
    }
  }

  @ParameterizedTest
  @CsvSource({"NONE, 512", "ZSTD, 16384"})
  void theLiveHeapIsNearTheBudget(Compression compression, int blockSize) {
    int budget = 4 << 20;
    int rows = 40_000;
    Layout layout = new Layout(Partitioner.RANGE, 1, compression, blockSize);
    write(writer, WriteOptions.rebuild(layout), names(LONG_TAG, 0, rows));
    Table table =
        Table.open(new WatchedStore(directory), UNPOLLED.cacheBytes(budget).fetchThreads(2));
    assertThat(table.getManyAsync(keys(0, rows)).join().stream().map(Tables::name))
        .containsSequence(LONG_TAG + 16_383, LONG_TAG + 16_384)
        .doesNotContainNull()
        .hasSize(rows);
    assertThat(table.stats().cachedBytes()).isBetween(budget * 9L / 10, (long) budget);
    long full = liveHeap();
    table.close();
    assertThat(full - liveHeap()).isBetween(budget / 2L, budget * 5L / 4);
  }

  private static long liveHeap() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
