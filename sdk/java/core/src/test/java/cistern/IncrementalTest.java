package cistern;

import static cistern.CisternException.Reason.CONFLICT;
import static cistern.CisternException.Reason.CORRUPT;
import static cistern.CisternException.Reason.DUPLICATE_KEY;
import static cistern.CisternException.Reason.INVALID;
import static cistern.Tables.NAMES;
import static cistern.Tables.assertFails;
import static cistern.Tables.cells;
import static cistern.Tables.names;
import static cistern.Tables.read;
import static cistern.Tables.write;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.cell.Cells;
import cistern.read.Query;
import cistern.read.Snapshot;
import cistern.write.Compaction;
import cistern.write.Part;
import cistern.write.Policy;
import cistern.write.Workers;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What an incremental rebuild writes, and when it is refused. The random histories check rows. */
class IncrementalTest {
  private static final Layout LAYOUT = Layout.of(Partitioner.RANGE, 1);
  private static final WriteOptions PLAIN = WriteOptions.rebuild(LAYOUT);
  private static final WriteOptions INCREMENTAL = PLAIN.incremental(true);
  private static final WriteOptions APPEND = WriteOptions.append(LAYOUT);

  @TempDir private Path directory;
  @TempDir private Path elsewhere;
  private Store store;

  @BeforeEach
  void open() {
    store = Store.directory(directory);
  }

  @Test
  void anUnchangedDatasetCommitsOnlyItsMetadata() {
    write(store, PLAIN, names("a", 0, 1000));
    List<Path> before = Tables.files(directory, ".cst");
    Commit commit = write(store, INCREMENTAL.metadata(Map.of("day", "2")), names("a", 0, 1000));
    assertThat(commit.increment()).isEqualTo(new Increment(true, 0, 0, 0, 1000, 0, ""));
    assertThat(Tables.files(directory, ".cst")).isEqualTo(before);
    assertThat(Snapshot.open(store).commit()).isEqualTo(commit);
    assertThat(commit.metadata()).isEqualTo(Map.of("day", "2"));

    assertThat(write(store, APPEND, names("b", 0, 1)).increment()).isNull();
    assertThat(compact().increment()).isNull();
  }

  @Test
  void valuesCompareAsTheyAreStored() {
    List<Column> columns = new ArrayList<>(NAMES.columns());
    columns.add(Column.of("v", Kind.FLOAT64));
    Schema schema = new Schema(columns, NAMES.key(), 1);
    double otherNaN = Double.longBitsToDouble(0x7ff8000000000001L);
    Object[][] before = {{null, 1.}, {"", 1.}, {"a", 0.}, {"a", null}, {"a", Double.NaN}};
    Object[][] after = {{"", 1.}, {null, 1.}, {"a", -0.}, {"a", 0.}, {"a", otherNaN}};
    Increment found = null;
    for (Object[][] values : List.of(before, after)) {
      List<Cells> rows = new ArrayList<>();
      Stream.of(values).forEach(row -> rows.add(cells(schema, rows.size(), row[0], row[1])));
      rows.add(cells(schema, rows.size(), null, Double.NaN));
      found = write(store, schema, INCREMENTAL, rows).increment();
    }
    assertThat(found.changed()).isEqualTo(5);
    assertThat(found.unchanged()).isOne();
  }

  @Test
  void itSaysWhyItWritesEveryRow() {
    assertThat(fullReason(INCREMENTAL, names("a", 0, 1000))).contains("no table");
    assertThat(fullReason(INCREMENTAL, names("b", 0, 1000))).contains("no row was unchanged");
    assertThat(fullReason(INCREMENTAL, names("b", 400, 1000))).contains("1.5 times");
    assertThat(fullReason(Tables.REBUILD.incremental(true), names("b", 400, 1000)))
        .contains("block size");
    WriteOptions hashed = WriteOptions.rebuild(Layout.of(Partitioner.HASH, 1)).incremental(true);
    assertThat(fullReason(hashed, names("b", 400, 1000)))
        .isEqualTo("the partitioner is HASH, and the table's is RANGE");
    Schema keyOnly = new Schema(NAMES.keyColumns(), NAMES.key(), 1);
    Commit narrower = write(store, keyOnly, INCREMENTAL.force(true), List.of(cells(keyOnly, 1)));
    assertThat(narrower.increment().fullReason()).contains("columns");
    assertThat(Tables.files(directory, ".cst")).as("no difference is left behind").hasSize(6);
    assertThat(Tables.files(directory, "range.index")).hasSize(6);
  }

  @ParameterizedTest
  @CsvSource({"10000, 0.15", "200, 0.05"})
  void fortyDaysStaySmall(int rowsThatChange, double mostMean) {
    Random random = new Random(1);
    Map<Long, String> rows = new TreeMap<>();
    double written = 0;
    for (int day = 0; day <= 40; day++) {
      for (long id = 0; id < 10_000; id++) {
        if (day == 0 || id < rowsThatChange && random.nextInt(rowsThatChange) < 200) {
          rows.put(id, new UUID(random.nextLong(), id).toString());
        }
      }
      List<Cells> input = new ArrayList<>();
      rows.forEach((id, name) -> input.add(cells(NAMES, id, name)));
      Increment found = write(store, INCREMENTAL, input).increment();
      double fresh = freshBytes(input);
      Snapshot table = Snapshot.open(store);
      assertThat(table.layers()).isLessThanOrEqualTo(8);
      assertThat(table.bytes() / fresh).isLessThanOrEqualTo(1.5);
      if (day == 1) {
        assertThat(found.bytes() / fresh).isLessThan(0.04);
      }
      written += day == 0 ? 0 : found.bytes() / fresh;
      assertThat(read(store)).isEqualTo(rows);
    }
    assertThat(written / 40).isLessThan(mostMean);
  }

  /** A range index grows with the partitions, so to read it for each would cost their square. */
  @Test
  void partitionsOfOneProcessShareTheTablesIndexes() {
    write(store, PLAIN, names("a", 0, 1000));
    List<String> opened = new CopyOnWriteArrayList<>();
    Store watched =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) {
            opened.add(name);
          }
        };
    WriteOptions ten = WriteOptions.rebuild(Layout.of(Partitioner.RANGE, 10)).incremental(true);
    Write write = Write.begin(store, NAMES, ten);
    List<Part> parts = new ArrayList<>();
    for (int i = 0; i < 10; i++) {
      parts.add(Tables.part(write, watched, i, names("a", 100 * i, 100 * i + 99)));
    }
    assertThat(opened).filteredOn(name -> name.endsWith("range.index")).hasSize(1);
    assertThat(write.finish(parts).orElseThrow().increment().removed()).isEqualTo(10);
  }

  @Test
  void aStagedOneReadsAsTheWholeTable() {
    write(store, PLAIN, names("a", 0, 1000));
    Write staged = Write.begin(store, NAMES, INCREMENTAL.publish(false));
    assertThat(staged.finish(parts(staged, names("a", 10, 1010)))).isEmpty();
    Snapshot table = Snapshot.open(store, staged.id());
    assertThat(Tables.rows(table.scan(Query.all())).stream().map(row -> row.getLong("id")))
        .hasSize(1000)
        .startsWith(10L)
        .endsWith(1009L);
    assertThat(staged.increment()).contains(table.commit().increment());
    assertThat(staged.increment().orElseThrow())
        .asString()
        .startsWith("10 added, 0 changed, 10 removed, 990 unchanged");
    assertThat(read(store)).containsKey(0L);
    assertFails(INVALID, "neither an append", () -> Snapshot.open(store).under(staged.id()));
  }

  @Test
  void nothingWaivesAChangeOfTheComparedRows() {
    write(store, PLAIN, names("a", 0, 1000));
    Write late = Write.begin(store, NAMES, INCREMENTAL.force(true));
    List<Part> parts = parts(late, names("a", 0, 1001));
    write(store, APPEND, names("b", 0, 1));
    assertFails(CONFLICT, "after they were compared", () -> late.finish(parts));
    assertThat(read(store)).hasSize(1000).containsEntry(0L, "b0");
  }

  @Test
  void theGuardsJudgeAllItsRowsAndNotTheDifference() {
    write(store, PLAIN, names("a", 0, 1000));
    List<Cells> oneBlanked = new ArrayList<>(names("a", 0, 1000));
    oneBlanked.set(0, cells(NAMES, 0, null));
    assertThat(write(store, INCREMENTAL, oneBlanked).increment().changed()).isOne();
    assertFails(CONFLICT, "499 rows of 1000", () -> write(store, INCREMENTAL, names("a", 1, 500)));
    assertFails(
        CONFLICT, "499 rows of at least 1000", () -> write(store, PLAIN, names("a", 1, 500)));
    oneBlanked.replaceAll(row -> cells(NAMES, row.integer(0), null));
    assertFails(CONFLICT, "null in every row", () -> write(store, INCREMENTAL, oneBlanked));
    assertFails(
        CONFLICT,
        "expected",
        () -> write(store, INCREMENTAL.expect(Map.of("map", "1")), names("a", 0, 1000)));
  }

  @Test
  void badInputIsRefusedEvenIfItIsUnchanged() {
    write(store, PLAIN, names("a", 0, 10));
    List<Cells> twice = List.of(cells(NAMES, 1, "a1"), cells(NAMES, 1, "a1"));
    assertFails(DUPLICATE_KEY, "twice", () -> write(store, INCREMENTAL, twice));
    WriteOptions two = WriteOptions.rebuild(Layout.of(Partitioner.RANGE, 2)).incremental(true);
    Write write = Write.begin(store, NAMES, two);
    List<Part> overlapping =
        List.of(
            Tables.part(write, store, 0, names("a", 0, 6)),
            Tables.part(write, store, 1, names("a", 5, 10)));
    assertFails(INVALID, "partition 1 starts", () -> write.finish(overlapping));
    assertFails(INVALID, "only a rebuild", () -> APPEND.incremental(true));
  }

  @Test
  void damageIsNeverTakenForADifference() throws IOException {
    write(store, PLAIN, names("a", 0, 1000));
    Path data = Tables.files(directory, ".cst").get(0);
    byte[] bytes = Files.readAllBytes(data);
    bytes[100] ^= 1;
    Files.write(data, bytes);
    assertFails(
        CORRUPT, "comparing with version 1", () -> write(store, INCREMENTAL, names("b", 0, 1000)));
    assertFails(CORRUPT, "", () -> write(store, INCREMENTAL, names("b", 2000, 3000)));
    assertThat(Tables.files(directory, ".cst")).containsExactly(data);

    Files.delete(data.resolveSibling("range.index"));
    assertThat(fullReason(INCREMENTAL, names("a", 0, 1000))).contains("could not be read");
  }

  private String fullReason(WriteOptions options, List<Cells> rows) {
    Increment found = write(store, options, rows).increment();
    Snapshot table = Snapshot.open(store);
    assertThat(table.layers()).isOne();
    assertThat(table.rows()).isEqualTo(rows.size());
    assertThat(found.bytes()).isEqualTo(table.bytes());
    return found.fullReason();
  }

  private long freshBytes(List<Cells> rows) {
    Store other = Store.directory(elsewhere);
    return Tables.part(Write.begin(other, NAMES, PLAIN), other, 0, rows).bytes();
  }

  private List<Part> parts(Write write, List<Cells> rows) {
    return List.of(Tables.part(write, store, 0, rows));
  }

  private Commit compact() {
    return Compaction.run(store, Policy.FULL, Workers.here(store)).orElseThrow();
  }
}
