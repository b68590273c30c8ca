package cistern;

import static cistern.Tables.names;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.read.Query;
import cistern.read.Router;
import cistern.read.Snapshot;
import cistern.read.Split;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Long lists of queries, as a join or a filter makes them. */
class LookupsTest {
  private static final int ROWS = 60_000;

  @TempDir private Path directory;
  private Store store;

  @BeforeEach
  void writeTable() {
    store = Store.directory(directory);
    Tables.write(store, Tables.REBUILD, names("a", 0, ROWS));
  }

  @Test
  void theyFindWhatScansDoOverManyRounds() {
    Tables.write(store, Tables.APPEND, names("b", 20_000, 30_000));
    Tables.write(store, Tables.DELETE, names("c", 25_000, 35_000));
    Snapshot table = Snapshot.open(store);
    Random random = new Random(1);
    for (int width : List.of(0, 40)) {
      List<Query> queries =
          random
              .longs(width == 0 ? 40_000 : 3000, -100, ROWS + 100)
              .mapToObj(id -> Query.all().from(id).through(id + random.nextInt(width + 1)))
              .toList();
      List<String> expected = new ArrayList<>();
      for (int i = 0; i < queries.size(); i++) {
        String position = i + " ";
        table.scan(queries.get(i)).forEach(row -> expected.add(position + row));
      }
      List<String> found = new ArrayList<>();
      table
          .lookups()
          .open(store)
          .find(queries)
          .forEachRemaining(match -> found.add(match.query() + " " + match.row()));
      assertThat(found).isNotEmpty().isEqualTo(expected);
    }
  }

  @Test
  void neighboursShareARequest() {
    Snapshot table = Snapshot.open(store);
    AtomicInteger reads = new AtomicInteger();
    Store counted =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) {
            reads.incrementAndGet();
          }
        };
    List<Query> queries = LongStream.range(0, 400).mapToObj(Query::prefix).toList();
    assertThat(table.lookups().open(counted).find(queries)).toIterable().hasSize(400);
    assertThat(reads).as("the root, a leaf or two, and their blocks").hasValueLessThan(6);
  }

  @Test
  void aSplitFetchesItsRangesAtOnce() {
    List<Query> queries = LongStream.range(0, 50).mapToObj(i -> Query.prefix(1000 * i)).toList();
    List<Split> splits = Snapshot.open(store).splits(queries, 1 << 30);
    AtomicInteger reads = new AtomicInteger();
    CountDownLatch together = new CountDownLatch(16);
    Store slow =
        new WatchedStore(directory) {
          /** After the root, no read returns until many have begun. */
          @Override
          void before(String operation, String name) throws IOException {
            if (reads.getAndIncrement() > 0) {
              together.countDown();
              try {
                assertThat(together.await(1, TimeUnit.MINUTES)).isTrue();
              } catch (InterruptedException e) {
                throw new IOException(e);
              }
            }
          }
        };
    assertThat(splits).hasSize(1);
    assertThat(Tables.rows(splits.get(0).open(slow))).hasSize(50);
  }

  @Test
  void theKeysOfOneLargeFileGoToEveryTask() {
    Router router = Snapshot.open(store).lookups().router(4);
    for (long first : List.of(0L, 2L * ROWS)) {
      assertThat(Stream.iterate(first, id -> id + 8).limit(100).map(Query::prefix))
          .map(router::taskOf)
          .containsOnly(0, 1, 2, 3);
    }
  }
}
