package cistern;

import static cistern.CisternException.Reason.CORRUPT;
import static cistern.CisternException.Reason.INVALID;
import static cistern.Tables.NAMES;
import static cistern.Tables.assertFails;
import static cistern.Tables.names;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import cistern.cell.Cells;
import cistern.internal.format.RangeIndex;
import cistern.read.ItemVectors;
import cistern.read.Query;
import cistern.read.RowBatch;
import cistern.read.Scan;
import cistern.read.Snapshot;
import cistern.write.WriteOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What limits and batches cost, and what they refuse. {@link RandomHistoryTest} has their rows. */
class ScanTest {
  private static final Layout PLAIN = Layout.of(Partitioner.RANGE, 1);
  private static final Schema READINGS =
      new Schema(
          List.of(
              Column.of("edge", Kind.INT64),
              Column.of("time", Kind.INT64),
              Column.of("value", Kind.INT64)),
          List.of("edge", "time"),
          1);

  @TempDir private Path directory;

  @Test
  void theLatestRowsCostWhatAGetDoes() {
    Store store = Store.directory(directory);
    Tables.write(store, READINGS, WriteOptions.rebuild(PLAIN), readings(0, 100_000));
    Tables.write(store, READINGS, WriteOptions.append(PLAIN), readings(100_000, 150_000));
    List<Integer> get = reads(table -> assertThat(table.get(Key.of(1, 149_999))).isPresent());

    Query latest = Query.prefix(1).reverse().limit(10);
    Query asOf = Query.prefix(1).through(70_000).reverse().limit(10);
    Query page = Query.prefix(1).after(120_000).limit(10);
    Map<Query, List<Long>> answers =
        Map.of(latest, times(149_999, -1), asOf, times(70_000, -1), page, times(120_001, 1));
    answers.forEach(
        (query, times) -> {
          List<Integer> scan =
              reads(
                  table ->
                      assertThat(Tables.rows(table.scan(query)))
                          .map(row -> row.getLong("time"))
                          .isEqualTo(times));
          assertThat(scan).hasSameSizeAs(get);
          assertThat(sum(scan)).isLessThan(3 * sum(get));
        });
  }

  @Test
  void aLimitThatDeadKeysPutOffStillReadsAhead() {
    Store store = Store.directory(directory);
    Tables.write(store, Tables.REBUILD, names("a", 0, 5000));
    Tables.write(store, Tables.DELETE, names("a", 1, 5000));
    List<Integer> whole = reads(table -> Tables.rows(table.scan(Query.all())));
    List<Integer> limited =
        reads(
            table ->
                assertThat(Tables.rows(table.scan(Query.all().reverse().limit(1))))
                    .map(row -> row.getLong("id"))
                    .containsExactly(0L));
    assertThat(limited.size()).isLessThan(whole.size() + 20);
  }

  @Test
  void whatHasNoMeaningIsRefused() {
    Tables.write(Store.directory(directory), Tables.REBUILD, names("a", 0, 5));
    Snapshot table = Snapshot.open(Store.directory(directory));
    assertFails(INVALID, "at least 1", () -> Query.all().limit(0));
    for (Query query : List.of(Query.all().reverse(), Query.all().limit(3))) {
      assertFails(INVALID, "cannot be divided", () -> table.splits(List.of(query), 1000));
      assertFails(INVALID, "cannot be divided", () -> table.slices(PLAIN, 0, query, 1000));
    }
    RowBatch batch = new RowBatch(NAMES.columns());
    assertFails(
        INVALID, "but the batch", () -> table.select(List.of("id")).scan(Query.all()).next(batch));
    assertFails(
        INVALID,
        "dead keys",
        () -> table.records(0, 1).scan(Query.all()).next(new RowBatch(table.schema().columns())));
  }

  /** The index is rewritten to give the column a type that its checksummed blocks do not fit. */
  @ParameterizedTest
  @MethodSource("misfits")
  void aBatchRefusesAValueThatIsNotOfItsType(Column written, Object value, Column claimed)
      throws IOException {
    Column id = Column.of("id", Kind.INT64);
    Schema schema = new Schema(List.of(id, written), List.of("id"), 1);
    Store store = Store.directory(directory);
    Commit commit =
        Tables.write(store, schema, Tables.REBUILD, List.of(Tables.cells(schema, 1, value)));
    Path path = Tables.files(directory, ".index").get(0);
    RangeIndex index = RangeIndex.decode(Files.readAllBytes(path));
    Schema forged = new Schema(List.of(id, claimed), List.of("id"), 1);
    Files.write(
        path,
        new RangeIndex(
                index.writerFeatures(),
                index.tableId(),
                index.write(),
                forged,
                index.layout(),
                index.bounds(),
                index.files(),
                index.unpublishable(),
                index.valueCounts(),
                index.expected(),
                index.overlay(),
                index.rootCopies())
            .encode());

    Snapshot table = Snapshot.open(store, commit.writeId());
    assertFails(CORRUPT, "not of its type", () -> Batches.rows(table.scan(Query.all())));
  }

  static List<Arguments> misfits() {
    Column wide = Column.of("v", Kind.INT64);
    Column narrow = Column.of("v", Kind.INT8);
    return List.of(
        arguments(wide, 128, narrow),
        arguments(wide, -1, Column.of("v", Kind.FLOAT32)),
        arguments(Column.of("v", Kind.STRING), "short", Column.decimal("v", 30, 0)),
        arguments(Column.list("v", wide), List.of(1, 128), Column.list("v", narrow)));
  }

  @Test
  void damageToAColumnThatIsNotReadStillFailsItsBlock() throws IOException {
    Store store = Store.directory(directory);
    Tables.write(store, Tables.REBUILD, names("intact", 0, 1));
    Path file = Tables.files(directory, ".cst").get(0);
    Files.writeString(
        file, Files.readString(file, ISO_8859_1).replace("intact", "broken"), ISO_8859_1);
    Snapshot ids = Snapshot.open(store).select(List.of("id"));
    assertFails(CORRUPT, "checksum", () -> Batches.rows(ids.scan(Query.all())));
  }

  /** A dictionary lets one small block stand for many long strings. */
  @Test
  void aBatchIsBoundedInBytesButTakesAnyRow() {
    List<String> texts =
        IntStream.range(0, 200)
            .mapToObj(i -> i == 100 ? "y".repeat(5 << 20) : "x".repeat(100_000))
            .toList();
    Store store = Store.directory(directory);
    Tables.write(
        store,
        WriteOptions.rebuild(new Layout(Partitioner.RANGE, 1, Compression.NONE, 16 << 20)),
        IntStream.range(0, texts.size())
            .mapToObj(i -> Tables.cells(NAMES, i, texts.get(i)))
            .toList());

    Snapshot table = Snapshot.open(store);
    RowBatch batch = new RowBatch(table.schema().columns());
    List<Object> read = new ArrayList<>();
    try (Scan scan = table.scan(Query.all())) {
      while (scan.next(batch)) {
        assertThat(batch.rows()).isLessThanOrEqualTo((2 << 20) / 100_000);
        IntStream.range(0, batch.rows()).forEach(row -> read.add(batch.vector(1).get(row)));
      }
    }
    assertThat(read.equals(texts)).isTrue();
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 40})
  void aRepeatedMapKeyKeepsItsFirstPlaceAndLastValue(int size) {
    Schema maps =
        new Schema(
            List.of(
                Column.of("id", Kind.INT64),
                Column.map("m", Column.of("k", Kind.STRING), Column.of("v", Kind.INT32))),
            List.of("id"),
            1);
    List<Map.Entry<String, Integer>> entries = new ArrayList<>();
    IntStream.range(0, size).forEach(i -> entries.add(Map.entry("k" + i, i)));
    entries.add(2, Map.entry("k0", -1));
    RowBatch batch = new RowBatch(maps.columns());
    batch.add(Tables.cells(maps, 1, entries));
    batch.add(Tables.cells(maps, 2, Map.of("k0", 7)));

    ItemVectors items = new ItemVectors(batch.vector(1));
    items.unpack();
    List<Object> repeated = new ArrayList<>();
    items.mergeRepeatedKeys(entry -> repeated.add(items.field(0).get(entry)));
    assertThat(repeated).containsExactly("k0");
    assertThat(List.of(items.count(0), items.start(1), items.count(1)))
        .containsExactly(size, size, 1);
    assertThat(
            IntStream.of(0, 1, 2, size)
                .mapToObj(i -> items.field(0).get(i) + "=" + items.field(1).get(i)))
        .containsExactly("k0=-1", "k1=1", "k2=2", "k0=7");
  }

  private static List<Cells> readings(long fromTime, long toTime) {
    List<Cells> rows = new ArrayList<>();
    for (int edge = 0; edge < 3; edge++) {
      for (long time = fromTime; time < toTime; time++) {
        rows.add(Tables.cells(READINGS, edge, time, time * time * 0x9e3779b97f4a7c15L));
      }
    }
    return rows;
  }

  private static List<Long> times(long first, int step) {
    return LongStream.range(0, 10).map(i -> first + i * step).boxed().toList();
  }

  /** The length of each read that a use of a newly opened snapshot makes. */
  private List<Integer> reads(Consumer<Snapshot> use) {
    List<Integer> lengths = new CopyOnWriteArrayList<>();
    Snapshot table =
        Snapshot.open(
            new WatchedStore(directory) {
              @Override
              public void read(String name, long offset, byte[] into) throws IOException {
                lengths.add(into.length);
                super.read(name, offset, into);
              }
            });
    lengths.clear();
    use.accept(table);
    return lengths;
  }

  private static int sum(List<Integer> lengths) {
    return lengths.stream().mapToInt(length -> length).sum();
  }
}
