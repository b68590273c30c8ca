package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.Column;
import cistern.Key;
import cistern.Kind;
import cistern.Layout;
import cistern.Partitioner;
import cistern.Schema;
import cistern.Store;
import cistern.cell.Cells;
import cistern.hadoop.HadoopStore;
import cistern.hadoop.Stores;
import cistern.read.Snapshot;
import cistern.testing.Bucket;
import cistern.testing.MinIo;
import cistern.testing.Proxy;
import cistern.write.PartitionWriter;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.apache.spark.sql.Encoders;
import org.junit.jupiter.api.Test;

/** Whoever wrote a table on S3, Go and Java both reach a row in four round trips. */
class RoundTripsTest {
  private static final long KEY = 500;

  private final Bucket bucket = MinIo.newBucket();
  private final String table = bucket.url("t");

  @Test
  void writtenByGo() throws IOException {
    checkEachLayer(
        ids -> {
          String csv = ids.stream().map(String::valueOf).collect(joining("\n", "id\n", "\n"));
          bucket.cli().pipe(csv, "build", "-", "--to", table, "--key", "id", "--append");
        });
  }

  @Test
  void writtenByTheJavaCore() throws IOException {
    Store store = HadoopStore.open(table, Stores.configure(bucket));
    Schema schema = new Schema(List.of(Column.of("id", Kind.INT64)), List.of("id"), 1);
    checkEachLayer(
        ids -> {
          Write write =
              Write.begin(store, schema, WriteOptions.append(Layout.of(Partitioner.RANGE, 1)));
          try (PartitionWriter writer = write.plan().open(store, 0)) {
            Cells row = new Cells(1);
            for (long id : ids) {
              row.setInteger(0, id);
              writer.add(row);
            }
            write.finish(List.of(writer.finish()));
          }
        });
  }

  @Test
  void writtenBySpark() throws IOException {
    checkEachLayer(
        ids ->
            Sparks.writer(
                    SPARK.createDataset(ids, Encoders.LONG()).toDF("id"),
                    "key=id",
                    "partitions=" + (ids.contains(KEY) ? 3 : 1),
                    "fs.s3a.impl.disable.cache=true")
                .options(bucket.settings())
                .mode("append")
                .save(table));
  }

  /** The key is in the oldest layer, and within the range of each later one. */
  private void checkEachLayer(Consumer<List<Long>> append) throws IOException {
    append.accept(LongStream.range(0, 1000).boxed().toList());
    checkBothReaders(1);
    append.accept(List.of(0L, 999L));
    append.accept(List.of(1L, 998L));
    checkBothReaders(3);
    bucket.cli().run("verify", table);
  }

  private void checkBothReaders(int layers) throws IOException {
    checkReader(
        layers, via -> assertThat(via.cli().run("get", table, "" + KEY)).contains("" + KEY));
    checkReader(
        layers,
        via -> {
          try (Snapshot snapshot = Snapshot.open(HadoopStore.open(table, Stores.configure(via)))) {
            assertThat(snapshot.get(Key.of(KEY))).isPresent();
          }
        });
  }

  /** The round trips are: the pointer; the manifest and range indexes; the leaves; one block. */
  private void checkReader(int layers, Consumer<Bucket> get) throws IOException {
    Round metadata = new Round(1 + layers);
    Round leaves = new Round(layers);
    try (Proxy proxy = new Proxy(bucket)) {
      proxy.every(
          request -> !request.is("GET", Store.POINTER),
          request -> (request.is("GET", ".cst") ? leaves : metadata).forwardTogether(request));
      get.accept(proxy.bucket());
      assertThat(metadata.objects).hasSize(1 + layers);
      assertThat(
              proxy.takeRequests().stream()
                  .filter(r -> r.is("GET", ".cst"))
                  .map(Object::toString)
                  .distinct())
          .hasSize(layers + 1);
    }
  }

  /**
   * Answers no request until some number of objects have been asked for. So a reader that asks for
   * them one after another fails, however fast or slow the machine is.
   */
  private static final class Round {
    final Set<String> objects = ConcurrentHashMap.newKeySet();
    private final CountDownLatch missing;

    Round(int size) {
      missing = new CountDownLatch(size);
    }

    Proxy.Reply forwardTogether(Proxy.Request request) throws IOException {
      if (objects.add(request.uri().getPath())) {
        missing.countDown();
      }
      try {
        boolean together = missing.await(1, TimeUnit.MINUTES);
        return together ? request.forward() : Proxy.Reply.error(400, "AskedForAlone");
      } catch (InterruptedException e) {
        throw new IOException(e);
      }
    }
  }
}
