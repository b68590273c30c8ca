package cistern.s3;

import static org.assertj.core.api.Assertions.assertThat;

import cistern.Column;
import cistern.Compression;
import cistern.Key;
import cistern.Kind;
import cistern.Layout;
import cistern.Partitioner;
import cistern.Schema;
import cistern.Store;
import cistern.cell.Cells;
import cistern.read.Row;
import cistern.read.Table;
import cistern.read.TableOptions;
import cistern.testing.MinIo;
import cistern.testing.Threads;
import cistern.write.PartitionWriter;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Phaser;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A {@link Table} on S3 under load. It has a JVM to itself, whose threads and heap it counts. */
@Tag("own-jvm")
class ServingTest {
  private static final int READERS = 64;
  private static final int SWAPS = 100;
  private static final int BUDGET = 16 << 20;
  private static final int ROW_BYTES = 4096;
  private static final int ROWS = 2 * BUDGET / ROW_BYTES;
  private static final int ROWS_IN_BLOCK = 16;

  /** An append writes each key that is a multiple of this. */
  private static final int APPEND_STEP = 1000;

  private static final int REBUILD_EVERY = 10;
  private static final Layout LAYOUT =
      new Layout(Partitioner.RANGE, 1, Compression.ZSTD, ROWS_IN_BLOCK * ROW_BYTES);
  private static final Schema SCHEMA =
      new Schema(
          List.of(
              Column.of("id", Kind.INT64),
              Column.of("version", Kind.INT64),
              Column.of("padding", Kind.BINARY)),
          List.of("id"),
          1);

  @Test
  void readersSeeWholeVersionsThroughSwapsInBoundedThreadsAndHeap() throws Exception {
    Store store = Stores.open(MinIo.newBucket());
    write(store, 1);
    TableOptions options = TableOptions.defaults().cacheBytes(BUDGET).poll(Duration.ofMillis(50));
    Set<Long> oldThreads = threadIds();
    // Classes and connections take heap too, and are no part of the budget.
    try (Table warmUp = Table.open(store, options)) {
      readEveryBlock(warmUp);
    }
    // Until they end, its threads may still hold blocks.
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread.getName().equals("cistern-fetch")) {
        thread.join();
      }
    }
    long heapBefore = liveHeap();

    try (Table table = Table.open(store, options)) {
      // Each round of reads races a swap, and the writing of the next version.
      Phaser rounds = new Phaser(READERS + 1);
      List<Callable<Object>> tasks = new ArrayList<>();
      for (int i = 0; i < READERS; i++) {
        Random random = new Random(i);
        tasks.add(inRounds(rounds, version -> read(table, random)));
      }
      tasks.add(
          inRounds(
              rounds,
              version -> {
                table.refresh();
                assertThat(table.commit().version()).isEqualTo(version - 1);
                write(store, version);
                Set<Long> threads = threadIds();
                threads.removeAll(oldThreads);
                // The readers, the table's 64 for fetching, and a few of the client's and the
                // writer's.
                assertThat(threads).hasSizeLessThan(READERS + 64 + 32);
              }));
      Threads.run(tasks);

      table.refresh();
      assertThat(table.commit().version()).isEqualTo(SWAPS + 1);
      readEveryBlock(table);
      assertThat(liveHeap() - heapBefore).isBetween(BUDGET / 2L, BUDGET + BUDGET / 4L);
    }
  }

  private static Callable<Object> inRounds(Phaser rounds, LongConsumer round) {
    return () -> {
      try {
        for (long version = 2;
            version <= SWAPS + 1 && rounds.arriveAndAwaitAdvance() >= 0;
            version++) {
          round.accept(version);
        }
        return rounds;
      } catch (RuntimeException | AssertionError e) {
        rounds.forceTermination();
        throw e;
      }
    };
  }

  private static void write(Store store, long version) {
    boolean rebuilds = version % REBUILD_EVERY == 1;
    Write write =
        Write.begin(
            store,
            SCHEMA,
            rebuilds ? WriteOptions.rebuild(LAYOUT).force(true) : WriteOptions.append(LAYOUT));
    try (PartitionWriter writer = write.plan().open(store, 0)) {
      Cells row = new Cells(3);
      for (long id = 0; id < ROWS; id += rebuilds ? 1 : APPEND_STEP) {
        row.setInteger(0, id);
        row.setInteger(1, version);
        // Each differs, so that blocks are small only while they are compressed.
        row.setString(2, ByteBuffer.allocate(ROW_BYTES).putLong(id).array());
        writer.add(row);
      }
      write.finish(List.of(writer.finish()));
    }
  }

  /** The version that last wrote a key, as of another. */
  private static long writerOf(long id, long version) {
    return id % APPEND_STEP == 0 ? version : version - (version - 1) % REBUILD_EVERY;
  }

  /** One call of each kind, with mostly hot keys. */
  private static void read(Table table, Random random) {
    for (int kind = 0; kind < 4; kind++) {
      long id = random.nextInt(random.nextInt(10) == 0 ? ROWS : ROWS_IN_BLOCK);
      List<Long> ids = kind < 2 ? List.of(id) : List.of(0L, id, 5L * APPEND_STEP);
      List<Key> keys = ids.stream().map(Key::of).toList();
      long before = table.commit().version();
      List<Optional<Row>> rows =
          switch (kind) {
            case 0 -> List.of(table.get(keys.get(0)));
            case 1 -> List.of(table.getAsync(keys.get(0)).join());
            case 2 -> table.getMany(keys);
            default -> table.getManyAsync(keys).join();
          };
      List<String> found =
          rows.stream()
              .map(Optional::orElseThrow)
              .map(row -> row.getLong("id") + "@" + row.getLong("version"))
              .toList();
      List<List<String>> wholeVersions =
          LongStream.rangeClosed(before, table.commit().version())
              .mapToObj(
                  version -> ids.stream().map(one -> one + "@" + writerOf(one, version)).toList())
              .toList();
      assertThat(wholeVersions).contains(found);
    }
  }

  private static void readEveryBlock(Table table) {
    List<Key> keys =
        LongStream.iterate(1, id -> id < ROWS, id -> id + ROWS_IN_BLOCK / 2)
            .mapToObj(Key::of)
            .toList();
    assertThat(table.getMany(keys)).allMatch(Optional::isPresent);
  }

  private static Set<Long> threadIds() {
    return LongStream.of(ManagementFactory.getThreadMXBean().getAllThreadIds())
        .boxed()
        .collect(Collectors.toCollection(HashSet::new));
  }

  private static long liveHeap() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
