package cistern;

import static cistern.Tables.APPEND;
import static cistern.Tables.NAMES;
import static cistern.Tables.REBUILD;
import static cistern.Tables.names;
import static cistern.Tables.write;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.cell.Cells;
import cistern.internal.Limits;
import cistern.internal.catalog.Catalog;
import cistern.internal.format.Crc;
import cistern.internal.format.Manifest;
import cistern.internal.format.Names;
import cistern.internal.format.RangeIndex;
import cistern.read.Snapshot;
import cistern.write.Compaction;
import cistern.write.Policy;
import cistern.write.Workers;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The pointer's range indexes, and the range indexes' copies of roots. */
class HintsTest {
  @TempDir Path directory;

  /**
   * Expects so many requests in each round trip, and answers none until all of its round have come.
   * So a reader that makes them one after another fails, however fast or slow the machine is.
   */
  private final class Rounds extends WatchedStore {
    final Queue<CountDownLatch> expected = new ArrayDeque<>();

    Rounds(int... requests) {
      super(directory);
      for (int count : requests) {
        expected.addAll(Collections.nCopies(count, new CountDownLatch(count)));
      }
    }

    @Override
    void before(String operation, String name) throws IOException {
      CountDownLatch round;
      synchronized (expected) {
        round = expected.poll();
      }
      assertThat(round).as("room for a request for %s", name).isNotNull();
      round.countDown();
      try {
        assertThat(round.await(1, TimeUnit.MINUTES)).as("others beside %s", name).isTrue();
      } catch (InterruptedException e) {
        throw new IOException(e);
      }
    }
  }

  private void assertFirstRowTakes(Key key, int... requests) {
    Rounds store = new Rounds(requests);
    try (Snapshot snapshot = Snapshot.open(store)) {
      assertThat(snapshot.get(key)).isPresent();
    }
    assertThat(store.expected).isEmpty();
  }

  private Store store() {
    return Store.directory(directory);
  }

  private Manifest.Layer onlyLayer() {
    return new Catalog(store()).head().orElseThrow().manifest().layers().get(0);
  }

  private void setHints(String value) throws IOException {
    Path pointer = directory.resolve(Store.POINTER);
    String text = Files.readString(pointer);
    Files.writeString(
        pointer,
        text.substring(0, text.indexOf("\"range_indexes\"")) + "\"range_indexes\":" + value + "}");
  }

  @Test
  void theFirstRowTakesFourRoundTripsWithAnyNumberOfLayers() throws IOException {
    write(store(), REBUILD, names("a", 0, 1000));
    assertFirstRowTakes(Key.of(500L), 1, 2, 1, 1);
    assertThat(Files.size(directory.resolve(Store.POINTER))).isLessThan(256);

    List<Cells> ends = List.of(names("b", 0, 1).get(0), names("b", 999, 1000).get(0));
    for (int layers = 2; layers <= Limits.LAYERS; layers++) {
      write(store(), APPEND, ends);
      if (layers == 2 || layers == Limits.LAYERS) {
        assertFirstRowTakes(Key.of(500L), 1, 1 + layers, layers, 1);
      }
    }
    assertThat(Files.size(directory.resolve(Store.POINTER))).isLessThan(3 << 10);

    Compaction.run(store(), Policy.FULL, Workers.here(store()));
    assertFirstRowTakes(Key.of(500L), 1, 2, 1, 1);
  }

  @Test
  void onlyASmallRangeIndexCarriesItsRoots() {
    Schema schema = new Schema(List.of(Column.of("key", Kind.STRING)), List.of("key"), 1);
    // Each row is a block and a leaf, and so takes about 1 KiB of the root.
    List<String> keys = IntStream.range(100, 370).mapToObj(i -> i + "x".repeat(1000)).toList();
    List<Cells> rows = keys.stream().map(key -> Tables.cells(schema, key)).toList();
    write(store(), schema, REBUILD, rows.subList(0, 240));
    assertFirstRowTakes(Key.of(keys.get(7)), 1, 2, 1, 1);
    write(store(), schema, REBUILD, rows);
    assertFirstRowTakes(Key.of(keys.get(7)), 1, 2, 1, 1, 1);
  }

  @Test
  void aWrongHintInThePointerCostsOneRoundTrip() throws IOException {
    write(store(), REBUILD, names("old", 0, 10));
    Manifest.Layer stale = onlyLayer();
    write(store(), REBUILD, names("new", 10, 20));
    Manifest.Layer layer = onlyLayer();
    for (String tried :
        List.of(
            hint(stale.writeId(), stale.length()),
            hint(layer.writeId(), layer.length() - 1),
            hint(Names.newWriteId(1), 100))) {
      setHints(tried);
      assertFirstRowTakes(Key.of(15L), 1, 2, 1, 1, 1);
    }
    for (String ignored :
        List.of(
            "null",
            "[1]",
            "{}",
            hint(layer.writeId(), -1),
            hint(layer.writeId(), "1e999"),
            hint(layer.writeId(), "\"100\""),
            hint(layer.writeId(), Limits.METADATA_BYTES),
            hint(layer.writeId(), (1L << 32) + layer.length()),
            hint("../data/" + layer.writeId(), layer.length()))) {
      setHints(ignored);
      assertFirstRowTakes(Key.of(15L), 1, 1, 1, 1, 1);
    }
  }

  private static String hint(String writeId, Object length) {
    return "{\"" + writeId + "\":" + length + "}";
  }

  @Test
  void aCopyOfARootThatIsWrongOrOutOfBoundsIsLeftOut() {
    write(store(), NAMES, REBUILD, names("a", 0, 1000));
    RangeIndex index = new Catalog(store()).write(onlyLayer().writeId());
    String file = index.files().get(0).name();
    byte[] root = index.rootCopies().get(file);
    for (byte[] wrong : List.of(new byte[root.length], new byte[1])) {
      assertThat(RangeIndex.decode(index.withRootCopies(Map.of(file, wrong)).encode()).rootCopies())
          .isEmpty();
    }

    byte[] bytes = index.encode();
    int at =
        new String(bytes, StandardCharsets.ISO_8859_1)
            .indexOf(new String(root, StandardCharsets.ISO_8859_1));
    ByteBuffer buffer = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    buffer.putInt(at - Integer.BYTES, 1 << 30);
    buffer.putInt(4, Crc.of(bytes, 8, bytes.length - 8));
    assertThat(RangeIndex.decode(bytes).rootCopies()).isEmpty();
  }
}
