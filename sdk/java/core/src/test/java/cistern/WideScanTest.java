package cistern;

import static cistern.Tables.NAMES;
import static cistern.Tables.names;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.cell.Cells;
import cistern.read.Query;
import cistern.read.Row;
import cistern.read.Scan;
import cistern.read.Snapshot;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A scan in key order of more partitions than it opens at first. */
class WideScanTest {
  private static final Layout WIDE = Layout.of(Partitioner.HASH, 300);

  @TempDir private Path directory;

  @Test
  void theFirstRowOpensFewPartitions() {
    write(WriteOptions.append(WIDE), names("a", 0, 600));
    Set<String> opened = ConcurrentHashMap.newKeySet();
    Store watched =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) {
            if (operation.equals("read")) {
              opened.add(name);
            }
          }
        };
    try (Scan scan = Snapshot.open(watched).scan(Query.all())) {
      assertThat(scan.iterator().next().getLong("id")).isZero();
    }
    assertThat(opened.size()).isLessThanOrEqualTo(64);
  }

  @Test
  void aPartitionThatIsOpenedLateStillHidesOlderRows() {
    Tables.write(Store.directory(directory), Tables.REBUILD, names("a", 0, 400));
    write(WriteOptions.append(WIDE), names("b", 0, 300));
    write(WriteOptions.delete(WIDE), names("c", 100, 200));

    Snapshot table = Snapshot.open(Store.directory(directory));
    for (long from : List.of(0L, 150L, 350L)) {
      List<Row> rows = Tables.rows(table.scan(Query.all().from(from)));
      assertThat(rows)
          .map(row -> row.getString("name"))
          .isEqualTo(
              LongStream.range(from, 400)
                  .filter(id -> id < 100 || id >= 200)
                  .mapToObj(id -> (id < 300 ? "b" : "a") + id)
                  .toList());
    }
  }

  private void write(WriteOptions options, List<Cells> rows) {
    Store store = Store.directory(directory);
    Write write = Write.begin(store, NAMES, options);
    write.finish(
        rows.stream().collect(groupingBy(write.plan()::partitionOf)).entrySet().stream()
            .map(partition -> Tables.part(write, store, partition.getKey(), partition.getValue()))
            .toList());
  }
}
