package cistern;

import static cistern.Tables.NAMES;
import static cistern.Tables.cells;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.cell.Cells;
import cistern.read.Query;
import cistern.read.Snapshot;
import cistern.write.Duplicates;
import cistern.write.Part;
import cistern.write.PartitionWriter;
import cistern.write.Write;
import cistern.write.WriteOptions;
import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Awkward input must cost about what easy input does. Costs are this thread's, whatever the load.
 */
class GrowthTest {
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

  @TempDir private Path directory;

  private static long nanos(Runnable work) {
    long before = THREADS.getCurrentThreadCpuTime();
    work.run();
    return THREADS.getCurrentThreadCpuTime() - before;
  }

  private static long allocated(Runnable work) {
    long before = THREADS.getCurrentThreadAllocatedBytes();
    work.run();
    return THREADS.getCurrentThreadAllocatedBytes() - before;
  }

  private long nanosToWrite(int blockSize, int rows, IntUnaryOperator id, IntUnaryOperator length) {
    Store store = Store.directory(directory);
    Layout layout = new Layout(Partitioner.RANGE, 1, Compression.NONE, blockSize);
    Write write =
        Write.begin(store, NAMES, WriteOptions.rebuild(layout).onDuplicate(Duplicates.LAST));
    return nanos(
        () -> {
          try (PartitionWriter writer = write.plan().open(store, 0)) {
            for (int i = 0; i < rows; i++) {
              byte[] name = new byte[length.applyAsInt(i)];
              Arrays.fill(name, (byte) i);
              writer.add(cells(NAMES, id.applyAsInt(i), name));
            }
          }
        });
  }

  @Test
  void hugeRowsAmongSmallOnesAreWrittenAsQuicklyInLargeBlocks() {
    long inSmall = nanosToWrite(256, 800, i -> i, i -> i % 2 * 70_000);
    assertThat(nanosToWrite(65_536, 800, i -> i, i -> i % 2 * 70_000)).isLessThan(3 * inSmall);
  }

  @Test
  void repeatsOfAKeyAreWrittenAsQuickly() {
    long distinct = nanosToWrite(0, 50_000, i -> i, i -> 8);
    assertThat(nanosToWrite(0, 50_000, i -> i / 1000, i -> 8)).isLessThan(3 * distinct);
  }

  /** A table of one small file for each of so many partitions. */
  private Snapshot table(Partitioner partitioner, int partitions) {
    Store store = Store.directory(directory.resolve(partitioner + "-" + partitions));
    Write write =
        Write.begin(store, NAMES, WriteOptions.rebuild(Layout.of(partitioner, partitions)));
    Map<Integer, List<Cells>> rows =
        Tables.names("a", 0, 8 * partitions).stream()
            .collect(
                Collectors.groupingBy(
                    row ->
                        partitioner == Partitioner.RANGE
                            ? (int) row.integer(0) / 8
                            : write.plan().partitionOf(row)));
    List<Part> parts =
        rows.entrySet().parallelStream()
            .map(part -> Tables.part(write, store, part.getKey(), part.getValue()))
            .toList();
    write.finish(parts);
    return Snapshot.open(store);
  }

  @Test
  void splittingGrowsWithTheFilesAndQueriesAndNotTheirProduct() {
    for (Partitioner partitioner : List.of(Partitioner.RANGE, Partitioner.HASH)) {
      long[] bytes =
          IntStream.of(5, 15, 150)
              .mapToLong(
                  files -> {
                    Snapshot table = table(partitioner, files);
                    List<Query> ids =
                        LongStream.range(0, 2 * files)
                            .mapToObj(id -> Query.prefix(4 * id))
                            .toList();
                    return allocated(
                        () ->
                            table.splits(
                                partitioner == Partitioner.RANGE ? ids : List.of(Query.all()),
                                1000));
                  })
              .toArray();
      assertThat(bytes[2]).as("%s", partitioner).isLessThan(13 * bytes[1]);
    }
  }

  @Test
  void aWarmBatchOfMappedRowsNeedsNoOtherThread() {
    Snapshot table = table(Partitioner.HASH, 20);
    List<Key> keys = IntStream.range(0, 160).mapToObj(Key::of).toList();
    table.getMany(keys);
    // To wait for another thread would end in an error.
    Thread.currentThread().interrupt();
    try {
      assertThat(table.getMany(keys)).allMatch(Optional::isPresent);
    } finally {
      Thread.interrupted();
    }
  }
}
