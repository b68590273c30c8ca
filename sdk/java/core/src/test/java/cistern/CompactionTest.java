package cistern;

import static cistern.CisternException.Reason.COMMIT_UNKNOWN;
import static cistern.CisternException.Reason.INVALID;
import static cistern.Tables.APPEND;
import static cistern.Tables.NAMES;
import static cistern.Tables.assertFails;
import static cistern.Tables.names;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.cell.Cells;
import cistern.read.Snapshot;
import cistern.write.Compaction;
import cistern.write.Policy;
import cistern.write.Workers;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** SPEC.md, section 10.4, and what a merge costs. {@link RandomHistoryTest} checks its rows. */
class CompactionTest {
  @TempDir private Path directory;
  private Store store;

  @BeforeEach
  void open() {
    store = Store.directory(directory);
  }

  @Test
  void mergingAfterEachAppendKeepsFewLayersAndRewritesLittle() {
    AtomicLong rewritten = new AtomicLong();
    Workers counting =
        (tasks, done) ->
            Workers.here(store)
                .run(tasks, done.andThen(result -> rewritten.addAndGet(result.part().rows())));
    for (int batch = 0; batch < 64; batch++) {
      Tables.write(store, APPEND, names("a", 1000 + 100 * batch, 1100 + 100 * batch));
      Compaction.run(store, Policy.AFTER_APPEND, counting);
      assertThat(Snapshot.open(store).layers()).isLessThan(12);
    }
    assertThat(rewritten.get()).isBetween(6400L, 3 * 6400L);
    assertThat(Tables.read(store)).hasSize(6400);
  }

  @Test
  void layersThatFollowOneAnotherAreSlicedEvenly() {
    for (int layer = 0; layer < 8; layer++) {
      Tables.write(store, APPEND, names("a", 10_000 * layer, 10_000 * (layer + 1)));
    }
    Snapshot table = Snapshot.open(store);
    assertThat(table.slices(table.bytes() / 20).slices())
        .hasSizeBetween(15, 20)
        .allSatisfy(
            slice -> assertThat(Tables.rows(slice.split().open(store))).hasSizeBetween(2000, 7000));
  }

  @Test
  void theResultHasOnlyAsManyPartitionsAsKeepItsReadsCheap() {
    hash(12, names("a", 0, 6000));
    hash(1, names("b", 0, 10));
    assertThat(Snapshot.open(store).slices(1 << 20).layout().partitions()).isEqualTo(12);
    hash(9, names("c", 0, 5000));
    assertThat(Snapshot.open(store).slices(1 << 20).layout().partitions()).isEqualTo(6);
  }

  @Test
  void aTinyLayerReachesPartitionsThatAreOtherwiseEmpty() {
    hash(1000, List.of(Tables.cells(NAMES, 0, "x".repeat(1 << 20))));
    hash(1, names("b", 1, 3));
    Compaction.run(store, Policy.FULL, Workers.here(store));
    assertThat(Snapshot.open(store).layout().partitions()).isEqualTo(1000);
    assertThat(Tables.read(store)).containsOnlyKeys(0L, 1L, 2L);
  }

  @Test
  void aMissingOrRepeatedResultIsRefused() {
    hash(2, names("a", 0, 100));
    hash(2, names("b", 0, 10));
    List<Path> before = Tables.files(directory, "");
    for (int copies = 1; copies <= 2; copies++) {
      int times = copies;
      Workers careless =
          (tasks, done) ->
              Stream.generate(() -> tasks.get(0).run(store)).limit(times).forEach(done);
      assertFails(
          INVALID, "one result for each", () -> Compaction.run(store, Policy.FULL, careless));
      assertThat(Tables.files(directory, "")).isEqualTo(before);
    }
  }

  @Test
  void aMergeThatMayHaveLandedKeepsItsFiles() {
    Tables.write(store, APPEND.stream("s", 7), names("a", 0, 2));
    Tables.write(store, APPEND.metadata(Map.of("run", "1")), names("b", 1, 3));
    Store doubtful =
        new WatchedStore(directory) {
          @Override
          void after(String operation, String name) throws IOException {
            if (operation.equals("swap")) {
              throw new NotDurableException("no sync", new IOException());
            }
          }
        };
    assertFails(
        COMMIT_UNKNOWN,
        "no sync",
        () -> Compaction.run(doubtful, Policy.FULL, Workers.here(store)));
    Snapshot merged = Snapshot.open(store);
    assertThat(merged.layers()).isOne();
    assertThat(merged.lastBatch("s")).contains(7L);
    assertThat(merged.commit().metadata()).isEqualTo(Map.of("run", "1"));
    assertThat(Tables.read(store)).isEqualTo(Map.of(0L, "a0", 1L, "b1", 2L, "b2"));
  }

  private void hash(int partitions, List<Cells> rows) {
    Write write =
        Write.begin(store, NAMES, WriteOptions.append(Layout.of(Partitioner.HASH, partitions)));
    write.finish(
        rows.stream().collect(groupingBy(write.plan()::partitionOf)).entrySet().stream()
            .map(partition -> Tables.part(write, store, partition.getKey(), partition.getValue()))
            .toList());
  }
}
