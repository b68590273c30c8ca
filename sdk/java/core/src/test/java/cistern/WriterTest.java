package cistern;

import static cistern.CisternException.Reason.CLOSED;
import static cistern.CisternException.Reason.DUPLICATE_KEY;
import static cistern.CisternException.Reason.INVALID;
import static cistern.Tables.NAMES;
import static cistern.Tables.REBUILD;
import static cistern.Tables.assertFails;
import static cistern.Tables.cells;
import static cistern.Tables.names;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.cell.Cells;
import cistern.cell.ItemWriter;
import cistern.read.Query;
import cistern.read.Snapshot;
import cistern.write.Part;
import cistern.write.PartitionWriter;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a writer refuses, and its limits. */
class WriterTest {
  private static final Schema BYTES =
      new Schema(
          List.of(Column.of("k", Kind.BINARY), Column.of("v", Kind.BINARY)), List.of("k"), 1);

  @TempDir private Path directory;
  private Store store;

  @BeforeEach
  void open() {
    store = Store.directory(directory);
  }

  private void assertRefused(CisternException.Reason reason, String message, Cells row) {
    List<Cells> rows = new ArrayList<>(names("a", 0, 100));
    rows.add(row);
    assertFails(reason, message, () -> Tables.write(store, REBUILD.fileSize(1), rows));
    assertThat(directory.resolve("data")).isEmptyDirectory();
  }

  @Test
  void aBadRowIsNamedAndLeavesNothing() {
    assertRefused(DUPLICATE_KEY, "(id=99)", cells(NAMES, 99, "again"));
    assertRefused(INVALID, "(id=7) comes after (id=99)", cells(NAMES, 7, "late"));
    assertRefused(INVALID, "the key column \"id\" is null", cells(NAMES, null, "none"));
    assertRefused(INVALID, "1 cells", cells(NAMES, 100));
  }

  @Test
  void aWriterThatHasFailedCannotFinish() {
    try (PartitionWriter writer = Write.begin(store, NAMES, REBUILD).plan().open(store, 0)) {
      assertFails(INVALID, "null", () -> writer.add(cells(NAMES, null, "none")));
      assertFails(CLOSED, "failed", writer::finish);
    }
  }

  @Test
  void aCancelledThreadStillCleansUp() {
    Store strict =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) throws IOException {
            if (Thread.currentThread().isInterrupted()) {
              throw new InterruptedIOException();
            }
          }
        };
    Write write = Write.begin(strict, NAMES, REBUILD.fileSize(1));
    Part part = Tables.part(write, strict, 0, names("a", 0, 200));
    try (PartitionWriter writer = write.plan().open(strict, 0)) {
      names("a", 0, 200).forEach(writer::add);
      Thread.currentThread().interrupt();
      write.abort(List.of(part));
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }
    assertThat(Tables.files(directory, ".cst")).isEmpty();
  }

  @Test
  void anItemMustBeOfItsType() {
    Column wide = Column.decimal("d", 38, 0);
    assertFails(INVALID, "not of its type", () -> new ItemWriter().addString(wide, new byte[3]));
  }

  @Test
  void theCallerMayReuseItsArrays() {
    Write write = Write.begin(store, BYTES, REBUILD);
    byte[] reused = new byte[1];
    try (PartitionWriter writer = write.plan().open(store, 0)) {
      for (; reused[0] < 3; reused[0]++) {
        writer.add(cells(BYTES, reused, reused));
      }
      write.finish(List.of(writer.finish()));
    }
    assertThat(Tables.rows(Snapshot.open(store).scan(Query.all())))
        .map(Object::toString)
        .containsExactly("{k=[0], v=[0]}", "{k=[1], v=[1]}", "{k=[2], v=[2]}");
  }

  @Test
  void partsMustFitTogether() {
    Write hashed = Write.begin(store, NAMES, WriteOptions.rebuild(Layout.of(Partitioner.HASH, 7)));
    assertFails(
        INVALID, "belongs in partition", () -> Tables.part(hashed, store, 0, names("a", 0, 9)));

    Write write = Write.begin(store, NAMES, WriteOptions.rebuild(Layout.of(Partitioner.RANGE, 5)));
    Part low = Tables.part(write, store, 1, names("a", 0, 5));
    Part again = Tables.part(write, store, 1, names("a", 0, 5));
    Part overlapping = Tables.part(write, store, 3, names("a", 4, 9));
    Part high = Tables.part(write, store, 3, names("a", 5, 9));
    assertFails(INVALID, "two parts for partition 1", () -> write.finish(List.of(low, again)));
    assertFails(
        INVALID, "starts with the key (id=4)", () -> write.finish(List.of(low, overlapping)));
    assertFails(INVALID, "is of the write", () -> hashed.finish(List.of(low)));
    write.finish(List.of(high, Tables.part(write, store, 2, List.of()), again));
    assertThat(Snapshot.open(store).layout().partitions()).isEqualTo(2);
    assertThat(Tables.read(store)).hasSize(9);
  }

  @Test
  void rddHashRefusesWhatTheJvmCannotHash() {
    WriteOptions options = WriteOptions.rebuild(Layout.of(Partitioner.RDD_HASH, 1));
    assertFails(INVALID, "k binary", () -> Write.begin(store, BYTES, options));
    Schema byName = new Schema(NAMES.columns(), List.of("name"), 1);
    List<Cells> rows = List.of(cells(byName, 1, new byte[] {-1}));
    assertFails(INVALID, "not UTF-8", () -> Tables.write(store, byName, options, rows));
  }

  @Test
  void valuesAtTheLimitsComeBackAndThosePastThemAreRefused() {
    int[][] sizes = {{1, 65_535}, {2, 65_536}, {3, 65_537}, {4095, 0}, {4096, (64 << 20) - 4096}};
    List<Cells> rows = new ArrayList<>();
    for (int[] size : sizes) {
      rows.add(cells(BYTES, new byte[size[0]], new byte[size[1]]));
    }
    Tables.write(store, BYTES, REBUILD, rows);
    Snapshot snapshot = Snapshot.open(store);
    for (int[] size : sizes) {
      assertThat(snapshot.get(Key.of(new byte[size[0]])).orElseThrow().getBytes("v"))
          .hasSize(size[1]);
    }
    List<Cells> longKey = List.of(cells(BYTES, new byte[4097], null));
    assertFails(INVALID, "limit of 4096", () -> Tables.write(store, BYTES, REBUILD, longKey));
    List<Cells> longRow = List.of(cells(BYTES, new byte[1], new byte[64 << 20]));
    assertFails(INVALID, "limit of 64 MiB", () -> Tables.write(store, BYTES, REBUILD, longRow));
  }

  @Test
  void rowsThatPackIntoNothingStillMakeBlocks() {
    Cells row = cells(NAMES, 0, "the same");
    Write write = Write.begin(store, NAMES, REBUILD);
    try (PartitionWriter writer = write.plan().open(store, 0)) {
      for (int id = 0; id < 200_000; id++) {
        row.setInteger(0, id);
        writer.add(row);
      }
      write.finish(List.of(writer.finish()));
    }
    Snapshot snapshot = Snapshot.open(store);
    assertThat(snapshot.bytes()).as("little but the filter").isLessThan(260_000);
    assertThat(Tables.rows(snapshot.scan(Query.all().from(65_534).to(131_072)))).hasSize(65_538);
  }

  @Test
  void aTableOfTheMostColumnsComesBack() {
    List<Column> columns =
        IntStream.rangeClosed(0, 4096).mapToObj(i -> Column.of("c" + i, Kind.INT32)).toList();
    assertFails(INVALID, "limit is 4096", () -> new Schema(columns, List.of("c0"), 1));
    Schema widest = new Schema(columns.subList(0, 4096), List.of("c0"), 1);
    Tables.write(
        store,
        widest,
        WriteOptions.rebuild(Layout.of(Partitioner.RANGE, 1)),
        List.of(cells(widest, IntStream.range(0, 4096).boxed().toArray())));
    assertThat(Snapshot.open(store).get(Key.of(0)).orElseThrow().getInt("c4095")).isEqualTo(4095);
  }

  @Test
  void aBadSchemaIsRefusedByName() {
    Column id = Column.of("id", Kind.INT64);
    assertFails(
        INVALID, "\"id\" is there twice", () -> new Schema(List.of(id, id), List.of("id"), 1));
    assertFails(INVALID, "\"ID\" is not among", () -> new Schema(List.of(id), List.of("ID"), 1));
    for (Column key : List.of(Column.of("x", Kind.FLOAT64), Column.decimal("x", 9, 2))) {
      assertFails(
          INVALID, "\"x\" is " + key.typeName(), () -> new Schema(List.of(key), List.of("x"), 1));
    }
    Column nested = id;
    for (int depth = 0; depth < 32; depth++) {
      nested = Column.list("deep", nested);
    }
    Column deepest = nested;
    Schema deep = new Schema(List.of(id, deepest), List.of("id"), 1);
    Tables.write(store, deep, REBUILD, List.of());
    assertThat(Snapshot.open(store).schema()).isEqualTo(deep);
    assertFails(INVALID, "nested over 32", () -> Column.list("deep", deepest));
  }

  @Test
  void aValueIsNeverRounded() {
    record Refusal(Column column, Object value) {}
    for (Refusal refusal :
        List.of(
            new Refusal(Column.of("v", Kind.INT8), 128),
            new Refusal(Column.of("v", Kind.INT64), 1.0),
            new Refusal(Column.of("v", Kind.UINT64), -1),
            new Refusal(Column.of("v", Kind.TIMESTAMP), Instant.ofEpochSecond(0, 1)),
            new Refusal(Column.of("v", Kind.TIMESTAMP), Instant.MAX),
            new Refusal(Column.of("v", Kind.STRING), "\ud83d"),
            new Refusal(Column.decimal("v", 3, 1), new BigDecimal("0.25")),
            new Refusal(Column.decimal("v", 3, 1), new BigDecimal("100")),
            new Refusal(Column.decimal("v", 38, 0), new BigDecimal("1e999999999")))) {
      Schema schema = new Schema(List.of(NAMES.columns().get(0), refusal.column), List.of("id"), 1);
      assertFails(INVALID, "\"v\"", () -> cells(schema, 1, refusal.value));
    }
  }
}
