package cistern;

import static cistern.CisternException.Reason.CONFLICT;
import static cistern.CisternException.Reason.CORRUPT;
import static cistern.CisternException.Reason.INVALID;
import static cistern.Tables.APPEND;
import static cistern.Tables.DELETE;
import static cistern.Tables.NAMES;
import static cistern.Tables.REBUILD;
import static cistern.Tables.assertFails;
import static cistern.Tables.names;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import cistern.cell.Cells;
import cistern.read.Snapshot;
import cistern.write.MergeTask;
import cistern.write.Part;
import cistern.write.PartitionWriter;
import cistern.write.SurveyTask;
import cistern.write.Workers;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The rebuilds that SPEC.md, section 10.10, refuses, and what it costs to judge them. */
class GuardsTest {
  private static final Column ID = Column.of("id", Kind.INT64);
  private static final Schema IDS = keyed(ID);
  private static final String EMPTIED =
      "it leaves column \"name\" null in every row, and the table has values in it";

  @TempDir private Path directory;
  private Store store;

  /** The bytes read from data files. */
  private final AtomicLong read = new AtomicLong();

  @BeforeEach
  void open() {
    store =
        new WatchedStore(directory) {
          @Override
          public void read(String name, long offset, byte[] into) throws IOException {
            super.read(name, offset, into);
            // Every write reads the ends of its own files.
            boolean isEnd = offset + into.length == Files.size(directory.resolve(name));
            read.addAndGet(isEnd ? 0 : into.length);
          }
        };
  }

  @Test
  void oneLayerIsJudgedWithoutReadingIt() {
    write(REBUILD, names("a", 0, 31));
    assertThat(faults(names("b", 0, 15))).containsExactly("it would leave 15 rows of 31");
    assertThat(faults(unnamed(0, 2))).containsExactly("it would leave 2 rows of 31", EMPTIED);
    assertThat(faults(List.of())).containsExactly("it would leave 0 rows of 31");
    write(REBUILD, names("b", 0, 16));
    write(REBUILD, names("c", 0, 8));
    assertThat(read).hasValue(0);
  }

  @Test
  void layersAreNotReadIfTheirBoundsAgree() {
    write(REBUILD, names("a", 0, 100));
    write(APPEND, names("b", 100, 110));
    assertThat(faults(unnamed(0, 49)))
        .containsExactly("it would leave 49 rows of at least 100", EMPTIED);
    write(REBUILD, names("c", 0, 55));
    assertThat(read).hasValue(0);
  }

  @Test
  void rowsThatOnlyAnAppendHasAreCounted() {
    replaceTheFirstTenThousand();
    assertThat(faults(List.of())).containsExactly("it would leave 0 rows of 10000");
    assertThat(faults(names("c", 0, 4999))).containsExactly("it would leave 4999 rows of 10000");
    write(REBUILD, names("c", 0, 5000));
  }

  @Test
  void rowsThatAppendsOverwroteCountOnce() {
    for (String tag : List.of("a", "b", "c")) {
      write(APPEND, names(tag, 0, 100));
    }
    write(REBUILD, names("d", 0, 50));
    assertThat(read).hasPositiveValue();
  }

  @Test
  void nothingMayReplaceATableWhoseRowsAreAllDeleted() {
    write(REBUILD, names("a", 0, 10));
    write(DELETE, names("", 0, 10));
    assertThat(write(REBUILD, List.of()).version()).isEqualTo(3);
  }

  @Test
  void countingStopsAtTenMillion() {
    for (long million = 0; million <= 12; million++) {
      // The deleted keys are in no layer, but no bound can tell that.
      Layout layout = Layout.of(Partitioner.RANGE, 1);
      Write write =
          Write.begin(
              store, IDS, million < 12 ? WriteOptions.append(layout) : WriteOptions.delete(layout));
      try (PartitionWriter writer = write.plan().open(store, 0)) {
        Cells row = new Cells(1);
        for (long id = 0; id < 1_000_000; id++) {
          row.setInteger(0, million * 1_000_000 + id);
          writer.add(row);
        }
        write.finish(List.of(writer.finish()));
      }
    }
    assertThat(faults(List.of())).containsExactly("it would leave 0 rows of at least 10000000");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aColumnMayBeAddedOrMovedButNotDroppedOrChanged(boolean layered) {
    Column speed = Column.of("speed", Kind.INT64);
    if (layered) {
      Tables.write(store, IDS, REBUILD, List.of(Tables.cells(IDS, 1)));
    }
    Tables.write(store, keyed(ID, speed), APPEND, List.of(Tables.cells(keyed(ID, speed), 1, 60)));

    assertThat(faultsOfRow(IDS, 1)).containsExactly("it drops column \"speed\"");
    assertThat(faultsOfRow(keyed(ID, Column.of("Speed", Kind.INT64)), 1, 60))
        .containsExactly("it drops column \"speed\" (it has \"Speed\")");
    assertThat(faultsOfRow(keyed(ID, Column.of("speed", Kind.STRING)), 1, "NA"))
        .containsExactly("it changes column \"speed\" from int64 to string");
    assertThat(faultsOfRow(keyed(Column.of("id", Kind.STRING), speed), "1", 60))
        .containsExactly("it changes the key from (id int64) to (id string)");

    Schema wider = keyed(Column.of("added", Kind.BOOL), speed.notNull(), ID);
    Tables.write(store, wider, REBUILD, List.of(Tables.cells(wider, null, 60, 1)));
    assertThat(read).hasValue(0);
  }

  @Test
  void aNestedTypeIsItsFieldsNamesAndTypesButNotWhatIsNullable() {
    Column x = Column.decimal("x", 9, 2);
    Tables.write(store, listOfStructs(x), REBUILD, List.of());
    String changes = "it changes column \"v\" from list<struct<x decimal(9,2)>> to list<struct<";
    assertThat(faults(listOfStructs(Column.decimal("y", 9, 2)), List.of()))
        .containsExactly(changes + "y decimal(9,2)>>");
    assertThat(faults(listOfStructs(Column.decimal("x", 9, 3)), List.of()))
        .containsExactly(changes + "x decimal(9,3)>>");
    assertThat(faults(listOfStructs(x, ID), List.of()))
        .containsExactly(changes + "x decimal(9,2), id int64>>");
    Tables.write(store, listOfStructs(x.notNull()), REBUILD, List.of());
  }

  @Test
  void aColumnWhoseOnlyValuesCameInAnAppendIsNotEmptied() {
    write(REBUILD, unnamed(0, 100));
    write(APPEND, names("a", 7, 8));
    assertThat(faults(unnamed(0, 100))).containsExactly(EMPTIED);
    assertThat(read).hasValue(0);

    write(APPEND, unnamed(0, 7));
    assertThat(faults(unnamed(0, 100))).containsExactly(EMPTIED);
    assertThat(read).hasPositiveValue();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aColumnWhoseValuesAreAllHiddenMayBeNull(boolean deleted) {
    write(REBUILD, unnamed(0, 100));
    write(APPEND, names("a", 5, 10));
    write(deleted ? DELETE : APPEND, unnamed(5, 10));
    assertThat(write(REBUILD, unnamed(0, 100)).version()).isEqualTo(4);
  }

  @Test
  void aColumnThatNeverHadAValueIsNotRead() {
    Tables.write(store, IDS, REBUILD, List.of(Tables.cells(IDS, 1)));
    write(APPEND, unnamed(0, 100));
    write(REBUILD, unnamed(0, 100));
    assertThat(read).hasValue(0);
  }

  @ParameterizedTest
  @ValueSource(ints = {20_000, 1 << 27})
  void readingStopsAtTheFirstValue(int taskBytes) {
    write(REBUILD.fileSize(20_000), names("a", 0, 50_000));
    write(APPEND, unnamed(1, 50_001));
    InTasksOf workers = new InTasksOf(taskBytes);
    assertFails(CONFLICT, EMPTIED, () -> write(REBUILD.workers(workers), unnamed(0, 50_000)));
    assertThat(workers.surveyed).isOne();
    assertThat(read.get()).isBetween(1L, Snapshot.open(store).bytes() / 4);
  }

  @Test
  void layersThatAreDividedDifferentlyAreNotReadOverAndOver() {
    write(REBUILD.fileSize(2000), names("a", 0, 20_000));
    Write hashed = Write.begin(store, NAMES, WriteOptions.append(Layout.of(Partitioner.HASH, 64)));
    List<Cells> rows = names("a longer name ", 20_000, 40_000);
    hashed.finish(
        Stream.iterate(0, partition -> partition < 64, partition -> partition + 1)
            .map(
                partition ->
                    Tables.part(
                        hashed,
                        store,
                        partition,
                        rows.stream()
                            .filter(r -> hashed.plan().partitionOf(r) == partition)
                            .toList()))
            .toList());
    WriteOptions options = REBUILD.workers(new InTasksOf(2000));
    assertFails(CONFLICT, "15000 rows of 40000", () -> write(options, names("b", 0, 15_000)));
    assertThat(read.get()).isLessThan(9 * Snapshot.open(store).bytes());
  }

  @Test
  void workersThatLoseATaskPassNothing() {
    replaceTheFirstTenThousand();
    Workers losing =
        new InTasksOf(1 << 20) {
          @Override
          public List<SurveyTask.Result> survey(Store from, List<SurveyTask> tasks) {
            return List.of();
          }
        };
    assertFails(INVALID, "one result for each", () -> write(REBUILD.workers(losing), List.of()));
  }

  @Test
  void forceWaivesAllAndReadsNothing() {
    replaceTheFirstTenThousand();
    Schema other = keyed(Column.of("id", Kind.STRING));
    Tables.write(store, other, REBUILD.force(true), List.of());
    assertThat(Snapshot.open(store).schema()).isEqualTo(other);
    assertThat(read).hasValue(0);
  }

  @Test
  void aWriteThatIsOnlyStagedIsNotJudged() {
    replaceTheFirstTenThousand();
    Write write = Write.begin(store, keyed(Column.of("id", Kind.STRING)), REBUILD.publish(false));
    assertThat(write.finish(List.of())).isEmpty();
    assertThat(read).hasValue(0);
  }

  @Test
  void aRebuildThatLosesARaceDoesNotReadAgain() {
    write(APPEND, names("a", 0, 100));
    write(APPEND, names("b", 0, 100));
    AtomicBoolean raced = new AtomicBoolean();
    Store racing =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) {
            assertThat(raced.get() && operation.equals("read")).as("reads again").isFalse();
            if (operation.equals("swap") && !raced.getAndSet(true)) {
              Tables.write(inner, APPEND, List.of());
            }
          }
        };
    assertThat(Tables.write(racing, REBUILD, names("d", 0, 50)).version()).isEqualTo(4);
  }

  @ParameterizedTest
  @ValueSource(strings = {".cst", ".index"})
  void aTableThatCannotBeReadIsReplacedByForce(String suffix) throws IOException {
    replaceTheFirstTenThousand();
    for (Path file : Tables.files(directory, suffix)) {
      Files.delete(file);
    }
    for (String words : List.of("is missing", "drops column \"name\"", "Force skips the check")) {
      assertFails(CORRUPT, words, () -> Tables.write(store, IDS, REBUILD, List.of()));
    }
    write(REBUILD.force(true), List.of());
    assertThat(Tables.read(store)).isEmpty();
  }

  @Test
  void layersWithNoCountsAreRead() throws IOException {
    Schema trips = copyGolden("added-column");
    List<Cells> blank = LongStream.range(0, 12).mapToObj(edge -> blankTrip(trips, edge)).toList();
    assertThat(faults(trips, blank))
        .containsExactly(
            "it would leave 12 rows of 25",
            EMPTIED.replace("name", "note"),
            EMPTIED.replace("name", "lanes"));
  }

  @Test
  void aColumnWithNoCountAndNoValueMayStayNull() throws IOException {
    Schema schema = copyGolden("encodings");
    List<Cells> rows =
        LongStream.range(0, 60)
            .mapToObj(i -> Tables.cells(schema, "a", i, "b", 1, 2, "c", null))
            .toList();
    assertThat(Tables.write(store, schema, REBUILD, rows).version()).isEqualTo(2);
    assertThat(read).hasPositiveValue();
  }

  @Test
  void aTableWithNoCountsWhoseRowsAreAllDeletedLosesNothing() throws IOException {
    Schema trips = copyGolden("dead-keys");
    assertThat(Tables.write(store, trips, REBUILD, List.of(blankTrip(trips, 1))).version())
        .isEqualTo(5);
  }

  /** The calling thread, with tasks of a chosen size. */
  private class InTasksOf implements Workers {
    private final long bytes;
    private int surveyed;

    InTasksOf(long bytes) {
      this.bytes = bytes;
    }

    @Override
    public void run(List<MergeTask> tasks, Consumer<MergeTask.Result> done) {
      Workers.here(store).run(tasks, done);
    }

    @Override
    public List<SurveyTask.Result> survey(Store from, List<SurveyTask> tasks) {
      surveyed += tasks.size();
      return Workers.super.survey(from, tasks);
    }

    @Override
    public long taskBytes() {
      return bytes;
    }
  }

  private void replaceTheFirstTenThousand() {
    write(REBUILD, names("a", 0, 10_000));
    write(APPEND, names("b", 10_000, 20_000));
    write(DELETE, names("", 0, 10_000));
  }

  private Commit write(WriteOptions options, List<Cells> rows) {
    return Tables.write(store, options, rows);
  }

  private List<String> faults(List<Cells> rows) {
    return faults(NAMES, rows);
  }

  private List<String> faultsOfRow(Schema schema, Object... row) {
    return faults(schema, List.of(Tables.cells(schema, row)));
  }

  /** What a rebuild is refused for. It must stay staged, and say how to publish it. */
  private List<String> faults(Schema schema, List<Cells> rows) {
    Commit before = Snapshot.open(store).commit();
    Write write = Write.begin(store, schema, REBUILD);
    List<Part> parts = List.of(Tables.part(write, store, 0, rows));
    CisternException refusal =
        catchThrowableOfType(CisternException.class, () -> write.finish(parts));
    assertThat(refusal).hasMessageContaining(write.id() + " --force");
    assertThat(refusal.reason()).isEqualTo(CONFLICT);
    assertThat(Snapshot.open(store).commit()).isEqualTo(before);
    assertThat(Snapshot.open(store, write.id()).rows()).isEqualTo(rows.size());
    return Tables.faultsIn(refusal);
  }

  private Schema copyGolden(String name) throws IOException {
    Path golden = Path.of("../../../conformance/golden", name);
    for (Path file : Tables.files(golden, "")) {
      Path copy = directory.resolve(golden.relativize(file));
      Files.createDirectories(copy.getParent());
      Files.copy(file, copy);
    }
    return Snapshot.open(store).schema();
  }

  private static Cells blankTrip(Schema trips, long edge) {
    Cells row = new Cells(trips.columns().size());
    row.setInteger(0, edge);
    for (int i = trips.key().size(); i < row.size(); i++) {
      row.setNull(i);
    }
    return row;
  }

  private static List<Cells> unnamed(long from, long to) {
    return LongStream.range(from, to).mapToObj(id -> Tables.cells(NAMES, id, null)).toList();
  }

  private static Schema listOfStructs(Column... fields) {
    return keyed(ID, Column.list("v", Column.struct("element", List.of(fields))));
  }

  private static Schema keyed(Column... columns) {
    return new Schema(List.of(columns), List.of("id"), 1);
  }
}
